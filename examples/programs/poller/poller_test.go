// Package poller runs axle's own poller as a program, on its epoll driver.
package poller

import (
	"testing"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/examples/programs"
	"github.com/axle/axle/port"
	"github.com/axle/axle/sim"
)

const configuration = `
modules:
  page: {prober: http, timeout: 500ms}
checks:
  - {name: shop, module: page, every: 1s, targets: ["http://shop/"]}
`

func TestPollerOnEpollReplays(t *testing.T) {
	poller, fetch := programs.Build(t, "./cmd/axle", "../../.."), programs.Build(t, "./fetch", "..")
	programs.Replays(t, func(h *programs.Hosts) {
		h.World.SetFaults(sim.Faults{Latency: time.Millisecond, Jitter: time.Millisecond, Split: true})
		programs.Install(h.T, h.World, "monitor", "axle.yml", configuration)
		boot := func(host string) *sim.Process {
			return h.Start(host, poller, "run", "axle.yml", "--backend=epoll", "--storage.path=/state", "--web.listen-address=:9115")
		}
		expect := func(up string) {
			h.Expect(h.Start("operator", fetch, "http://monitor:9115/metrics", `axle_check_up{check="shop",target="http://shop/"} `+up))
		}
		serveShop(h)
		first := boot("monitor")
		expect("1")
		h.World.Crash("shop")
		expect("0")
		h.KillAndCrash("monitor", first, time.Second, boot)
		expect("0")
		serveShop(h)
		expect("1")
	})
}

// serveShop answers every request from a simulated loop.
func serveShop(h *programs.Hosts) {
	_, err := port.Listen(h.World.Host("shop", axle.Options{}), "tcp", ":80", func(e port.Event) bool {
		// These calls fail only once the port has ended.
		if e.Port.Until("\r\n\r\n") != nil {
			_, _ = e.Port.Write([]byte("HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"))
		}
		_ = e.Port.Receive()
		return false
	}, port.Options{})
	if err != nil {
		h.T.Fatal(err)
	}
}
