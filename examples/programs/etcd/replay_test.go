package etcd

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"math/big"
	"strings"
	"testing"
	"time"

	"github.com/axle/axle/examples/programs"
	"github.com/axle/axle/sim"
)

var (
	threeMembers = []string{"m1", "m2", "m3"}
	threeURLs    = []string{"http://m1:2379", "http://m2:2379", "http://m3:2379"}
)

func buildCurrent(t *testing.T) (server, counter *sim.Program) {
	return programs.Build(t, "go.etcd.io/etcd/server/v3", "v"+current), programs.Build(t, "./counter", ".")
}

// memberFlags are those of one of three members, which talk to each other by the scheme.
func memberFlags(name, scheme string) []string {
	return []string{
		"--name=" + name, "--initial-cluster=" + strings.ReplaceAll("m1=*://m1:2380,m2=*://m2:2380,m3=*://m3:2380", "*", scheme),
		"--listen-peer-urls=" + scheme + "://0.0.0.0:2380", "--initial-advertise-peer-urls=" + scheme + "://" + name + ":2380",
		"--listen-client-urls=http://0.0.0.0:2379", "--advertise-client-urls=http://" + name + ":2379",
	}
}

// certificate returns one that all members present and trust. Ed25519 needs no chance, so it is the same in every run.
func certificate(t *testing.T) (certificate, key string) {
	private := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), DNSNames: threeMembers, IsCA: true, BasicConstraintsValid: true,
		NotBefore: time.Date(1999, 1, 1, 0, 0, 0, 0, time.UTC), NotAfter: time.Date(2001, 1, 1, 0, 0, 0, 0, time.UTC),
	}
	encode := func(kind string, der []byte, err error) string {
		if err != nil {
			t.Fatal(err)
		}
		return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
	}
	der, err := x509.CreateCertificate(nil, template, template, private.Public(), private)
	certificate = encode("CERTIFICATE", der, err)
	der, err = x509.MarshalPKCS8PrivateKey(private)
	return certificate, encode("PRIVATE KEY", der, err)
}

func TestThreeMembersWithTLSReplay(t *testing.T) {
	server, counter := buildCurrent(t)
	certificate, key := certificate(t)
	programs.Replays(t, func(h *programs.Hosts) {
		h.World.SetFaults(sim.Faults{Latency: 200 * time.Microsecond, Jitter: time.Millisecond})
		boot := func(name string) *sim.Process {
			return h.Start(name, server, append(memberFlags(name, "https"), "--heartbeat-interval=50", "--election-timeout=300",
				"--peer-cert-file=peer.crt", "--peer-key-file=peer.key", "--peer-trusted-ca-file=peer.crt", "--peer-client-cert-auth")...)
		}
		var running []*sim.Process
		for _, name := range threeMembers {
			programs.Install(h.T, h.World, name, "peer.crt", certificate)
			programs.Install(h.T, h.World, name, "peer.key", key)
			running = append(running, boot(name))
		}
		client := h.Start("client", counter, threeURLs...)
		h.Run(2 * time.Second)
		h.KillAndCrash("m1", running[0], time.Second, boot)

		// Only with the member that came back is there a majority now.
		h.World.Crash("m2")
		h.Run(100 * time.Millisecond)
		before := client.Output()
		for range 100 {
			if client.Output() != before {
				return
			}
			h.Run(100 * time.Millisecond)
		}
		h.T.Error("no write is acknowledged any more")
	})
}

// TestMinuteWithFiveKills is also a row of the benchmarks.
func TestMinuteWithFiveKills(t *testing.T) {
	server, counter := buildCurrent(t)
	programs.Timed(t, func(h *programs.Hosts) {
		client := h.Start("client", counter, threeURLs...)
		h.MinuteWithFiveKills(threeMembers, func(name string) *sim.Process { return h.Start(name, server, memberFlags(name, "http")...) })
		writes := strings.Count(client.Output(), "\n")
		h.T.Logf("%d writes", writes)
		if writes < 600 {
			h.T.Error("too few writes were acknowledged")
		}
	})
}
