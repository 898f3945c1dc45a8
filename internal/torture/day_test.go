package torture

import (
	"flag"
	"fmt"
	"testing"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/port"
	"github.com/axle/axle/sched"
	"github.com/axle/axle/sim"
)

var (
	pollMinutes = flag.Int("minutes", 2, "for how many simulated minutes the hosts poll each other")
	pollJitter  = flag.Duration("jitter", 0, "the jitter of their network")
)

// A hundred hosts each poll the 99 others once a minute, over connections that
// they keep.
func TestHostsPollEachOther(t *testing.T) {
	hosts := 100
	if raceDetector {
		hosts = 20
	}
	answers, began := 0, time.Now()
	sim.Test(t, sim.Options{Seed: 1}, func(t *testing.T, w *sim.World) {
		w.SetFaults(sim.Faults{Latency: ms, Jitter: *pollJitter})
		for i := range hosts {
			pollOthers(w, i, hosts, func() { answers++ })
		}
		if err := w.Run(time.Duration(*pollMinutes)*time.Minute + time.Second); err != nil {
			t.Fatal(err)
		}
	})
	if want := hosts * (hosts - 1) * *pollMinutes; answers != want {
		t.Errorf("%d polls were answered, want %d", answers, want)
	}
	t.Logf("%d polls in %v", answers, time.Since(began))
}

func pollOthers(w *sim.World, self, hosts int, answered func()) {
	l := w.Host(fmt.Sprint("host", self), axle.Options{})
	question, answer := []byte("status\n"), []byte("ok\n")
	must(port.Listen(l, "tcp", ":80", onLine(func(p *port.Port) { _, _ = p.Write(answer) }), port.Options{}))

	var peers []*port.Port
	hear := onLine(func(*port.Port) { answered() })
	for i := range hosts {
		if i != self {
			peers = append(peers, port.Dial(l, "tcp", fmt.Sprint("host", i, ":80"), hear, port.Options{}))
		}
	}
	poll := func(r sched.Run) {
		for _, p := range peers {
			_, _ = p.Write(question) // The answer will be missed.
		}
		r.Done(nil)
	}
	turn := time.Second + time.Duration(self)*58*time.Second/time.Duration(hosts)
	must(must(sched.New(sched.Options{Loop: l})).Add(sched.Task{Func: poll, Period: time.Minute, Delay: turn}))
}

// onLine returns a handler that calls fn for each line.
func onLine(fn func(*port.Port)) port.Handler {
	return func(e port.Event) bool {
		if e.Kind == port.Accept || e.Kind == port.Connect {
			_ = e.Port.SetReceiving(true) // It has just opened.
		}
		for line := e.Port.Until("\n"); line != nil; line = e.Port.Until("\n") {
			e.Port.Consume(len(line))
			fn(e.Port)
		}
		return false
	}
}
