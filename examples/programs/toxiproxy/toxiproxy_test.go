// Package toxiproxy runs Shopify's TCP proxy, which is set up over HTTP.
package toxiproxy

import (
	"testing"
	"time"

	"github.com/axle/axle/examples/programs"
	"github.com/axle/axle/sim"
)

// The proxy leads to the server's own API.
const proxies = `[{"name": "api", "listen": ":80", "upstream": "localhost:8474", "enabled": true}]`

func TestProxyReplays(t *testing.T) {
	server, fetch := programs.Build(t, "github.com/Shopify/toxiproxy/v2/cmd/server", "v2.11.0"), programs.Build(t, "./fetch", "..")
	programs.Replays(t, func(h *programs.Hosts) {
		h.World.SetFaults(sim.Faults{Latency: time.Millisecond, Jitter: time.Millisecond, Split: true})
		programs.Install(h.T, h.World, "proxy", "proxies.json", proxies)
		boot := func(host string) *sim.Process {
			return h.Start(host, server, "-host=0.0.0.0", "-config=proxies.json", "-runtime-metrics")
		}
		h.KillAndCrash("proxy", boot("proxy"), time.Second, boot)
		h.Expect(h.Start("client", fetch, "http://proxy/metrics", "process_open_fds"))
		h.Expect(h.Start("client", fetch, "http://proxy:8474/proxies/api/toxics", "latency", `{"type": "latency", "attributes": {"latency": 1500}}`))
		began := time.Now()
		h.Expect(h.Start("client", fetch, "http://proxy/version", "version"))
		if took := time.Since(began); took < 1500*time.Millisecond {
			h.T.Errorf("the slowed request took %v", took)
		}
	})
}
