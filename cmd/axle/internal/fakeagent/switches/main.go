// Switches serves many simulated switches on loopback, for the benchmarks. They take the
// community "public", and the user "bench" with SHA and AES and the password "benchmark".
//
// Each line of input is answered with two numbers: the walks of the interfaces that
// have been finished, and those that are stalled. The program ends with its input.
package main

import (
	"bufio"
	"bytes"
	"context"
	"flag"
	"fmt"
	"log"
	"net/netip"
	"os"
	"sync/atomic"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/cmd/axle/internal/fakeagent"
	"github.com/axle/axle/cmd/axle/internal/probers/snmp/codec"
	"github.com/axle/axle/cmd/axle/internal/probers/snmp/usm"
)

var (
	first = flag.String("first", "127.32.0.1:16100", "the first switch's address; the others count up from it")
	count = flag.Int("switches", 1, "how many switches to serve")
	ports = flag.Int("ports", 49, "the interfaces of each")
	stall = flag.Bool("stall", false, "stop answering in mid-walk, at points that are spread evenly over the walk")

	finished, stalled atomic.Int64
)

func main() {
	flag.Parse()
	if err := serve(); err != nil {
		log.Fatal(err)
	}
}

func serve() error {
	address, err := netip.ParseAddrPort(*first)
	if err != nil {
		return err
	}
	loop, err := axle.New(axle.Options{})
	if err != nil {
		return err
	}
	objects := fakeagent.Switch(*ports)
	user := usm.NewUser(usm.Credentials{Name: "bench", Digest: usm.Digests["SHA"], Password: "benchmark", Cipher: usm.Ciphers["AES"], PrivPassword: "benchmark"})
	for i := range *count {
		agent := &fakeagent.Agent{Objects: objects, Community: "public", Started: time.Now(), User: user, EngineID: fmt.Appendf(nil, "switch %d", i), Boots: 1}
		agent.Tamper = countWalks(objects[len(objects)-1].Name)
		if *stall {
			agent.Tamper = stallAfter(len(objects) * i / *count * 9 / 10)
		}
		if _, err := agent.Listen(loop, address.String()); err != nil {
			return err
		}
		address = netip.AddrPortFrom(address.Addr().Next(), address.Port())
	}
	go func() {
		for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
			fmt.Println(finished.Load(), stalled.Load())
		}
		os.Exit(0)
	}()
	return loop.Run(context.Background())
}

// countWalks knows the end of a walk by the object that follows the tables.
func countWalks(last codec.OID) func(_, _ *codec.Message) bool {
	return func(_, response *codec.Message) bool {
		if b := response.PDU.Bindings; len(b) > 0 && bytes.Equal(b[len(b)-1].Name, last) {
			finished.Add(1)
		}
		return true
	}
}

func stallAfter(values int) func(_, _ *codec.Message) bool {
	counted := false
	return func(_, response *codec.Message) bool {
		values -= len(response.PDU.Bindings)
		if values < 0 && !counted {
			counted = true
			stalled.Add(1)
		}
		return values >= 0
	}
}
