// Package nsq runs nsqd, a message queue that spills to disk, with its own consumer.
package nsq

import (
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/axle/axle/examples/programs"
	"github.com/axle/axle/sim"
)

func TestQueueReplays(t *testing.T) {
	nsqd, tail := programs.Build(t, "github.com/nsqio/nsq/apps/nsqd", "v1.3.0"), programs.Build(t, "github.com/nsqio/nsq/apps/nsq_tail", "v1.3.0")
	fetch := programs.Build(t, "./fetch", "..")
	programs.Replays(t, func(h *programs.Hosts) {
		h.World.SetFaults(sim.Faults{Latency: time.Millisecond, Jitter: time.Millisecond, Split: true})
		boot := func(host string) *sim.Process { return h.Start(host, nsqd, "--mem-queue-size=0", "--sync-every=1") }
		publish := func(text string) {
			h.Expect(h.Start("producer", fetch, "http://queue:4151/pub?topic=jobs", "OK", text))
		}
		first := boot("queue")
		h.World.StepClock("queue", 25*365*24*time.Hour) // nsqd can make no message ids before 2012.
		publish("before the stop")
		first.Signal(syscall.SIGTERM)
		h.Expect(first, "NSQ: bye")
		second := boot("queue")
		h.Run(time.Second)
		h.KillAndCrash("queue", second, time.Second, boot)
		publish("after the crash")
		consumer := h.Start("consumer", tail, "--topic=jobs", "--channel=work", "--nsqd-tcp-address=queue:4150")
		h.Run(5 * time.Second)
		if got := consumer.Output(); !strings.Contains(got, "before the stop\n") || !strings.Contains(got, "after the crash\n") {
			h.T.Errorf("the consumer got:\n%s", got)
		}
	})
}
