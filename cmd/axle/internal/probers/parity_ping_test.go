package probers_test

import (
	"testing"

	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/internal/testserver"
)

const icmpModules = `
modules:
  ping: {prober: icmp}
  ip4: {prober: icmp, icmp: {preferred_ip_protocol: ip4}}
  ip6_only: {prober: icmp, icmp: {ip_protocol_fallback: false}}
  hasty: {prober: icmp, timeout: 1s}
  ttl_5: {prober: icmp, timeout: 1s, icmp: {ttl: 5}}
  ttl_6: {prober: icmp, icmp: {ttl: 6}}
  from_9: {prober: icmp, timeout: 1s, icmp: {source_ip_address: 127.0.0.9}}
  from_8: {prober: icmp, icmp: {source_ip_address: 127.0.0.8}}
  tiny: {prober: icmp, icmp: {payload_size: 1}}
  size_77: {prober: icmp, timeout: 1s, icmp: {payload_size: 77}}
  long: {prober: icmp, icmp: {payload_size: 3000}}
  long_whole: {prober: icmp, icmp: {payload_size: 3000, dont_fragment: true}}
  short_whole: {prober: icmp, icmp: {payload_size: 1400, dont_fragment: true}}
`

// The firewall drops what has a TTL of 5, comes from 127.0.0.9 or has 77 bytes of payload, which shows that each setting is on the wire.
const icmpRules = `table inet test { chain input { type filter hook input priority 0;
	ip ttl 5 drop; ip6 hoplimit 5 drop; ip saddr 127.0.0.9 drop; ip length 105 drop; ip daddr 127.0.0.2 drop; }; }`

func TestPingSamplesAreThoseOfBlackboxExporter(t *testing.T) {
	t.Parallel()
	for _, sockets := range []string{"raw", "ping"} {
		t.Run(sockets, func(t *testing.T) {
			t.Parallel()
			ns := testserver.InNamespace(t)
			if ns == nil {
				return
			}
			if sockets == "ping" {
				ns.AllowPingSockets()
			}
			ns.Run("ip", "link", "set", "lo", "mtu", "1500")
			ns.Run("nft", icmpRules)
			const self = "127.0.0.1"
			compareWithPeer(t, icmpModules, []parityCase{
				{"ping", self, "", probe.None}, {"ping", "::1", "", probe.None}, {"ip4", "localhost", "other.example", probe.None},
				{"ping", "a..b", "", probe.DNS}, {"ip6_only", self, "", probe.DNS}, {"hasty", "127.0.0.2", "", probe.Timeout},
				{"ping", "192.0.2.1", "", probe.Unreachable}, {"ping", "2001:db8::1", "", probe.Unreachable},
				{"ttl_5", self, "", probe.Timeout}, {"ttl_5", "::1", "", probe.Timeout}, {"ttl_6", self, "", probe.None},
				{"from_9", self, "", probe.Timeout}, {"from_8", self, "", probe.None},
				{"tiny", self, "", probe.None}, {"size_77", self, "", probe.Timeout}, {"long", self, "", probe.None}, {"long", "::1", "", probe.None},
				{"long_whole", self, "", probe.Limit}, {"short_whole", self, "", probe.None},
			})
		})
	}
}
