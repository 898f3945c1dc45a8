package snmp_test

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/axle/axle/cmd/axle/internal/fakeagent"
	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/probe/probetest"
	"github.com/axle/axle/cmd/axle/internal/probers/snmp"
	"github.com/axle/axle/cmd/axle/internal/probers/snmp/codec"
	"github.com/axle/axle/cmd/axle/internal/probers/snmp/usm"
	"github.com/axle/axle/internal/leaktest"
)

func TestMain(m *testing.M) { leaktest.Main(m) }

var builtIn = probe.Table{"snmp": snmp.New}

func tableOf(t testing.TB, o snmp.Options) probe.Table {
	t.Helper()
	library, warnings, err := snmp.Load(o)
	if err != nil || warnings != nil {
		t.Fatal(err, warnings)
	}
	return probe.Table{"snmp": library.New}
}

// tableWith loads one file of snmp_exporter's.
func tableWith(t testing.TB, text string) probe.Table {
	t.Helper()
	return tableOf(t, snmp.Options{Files: []string{probetest.TempFile(t, "snmp.yml", text)}})
}

func module(settings string) string { return "{prober: snmp, snmp: {" + settings + "}}" }

func oid(text string) codec.OID {
	o, err := codec.ParseOID(text)
	if err != nil {
		panic(err)
	}
	return o
}

const userAuth = "auth: {version: 3, username: monitor, security_level: authPriv, auth_protocol: SHA, password: sign-here, priv_protocol: AES, priv_password: keep-quiet}"

var user = usm.NewUser(usm.Credentials{Name: "monitor", Digest: usm.Digests["SHA"], Password: "sign-here", Cipher: usm.Ciphers["AES"], PrivPassword: "keep-quiet"})

func newAgent(objects []fakeagent.Object) *fakeagent.Agent {
	return &fakeagent.Agent{Objects: objects, Community: "public", Started: time.Now(), User: user, EngineID: []byte("first engine"), Boots: 1}
}

// serve runs an agent on loopback until the test ends.
func serve(t testing.TB, agent *fakeagent.Agent) (address string) {
	conn, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	var running sync.WaitGroup
	running.Go(func() {
		for buffer := make([]byte, codec.MaxSize); ; {
			n, from, err := conn.ReadFrom(buffer)
			if err != nil {
				return
			}
			if answer := agent.Answer(nil, buffer[:n], time.Now()); answer != nil {
				_, _ = conn.WriteTo(answer, from)
			}
		}
	})
	t.Cleanup(func() {
		conn.Close()
		running.Wait()
	})
	return conn.LocalAddr().String()
}

func wantFailure(t testing.TB, r probe.Result, reason probe.Reason, words string) {
	t.Helper()
	if r.Reason != reason || !strings.Contains(r.Message(), words) || len(r.Columns()) > 0 {
		t.Errorf("got %q: %s, with %d columns; want %q with %q, and none", r.Reason, r.Message(), len(r.Columns()), reason, words)
	}
}

func full() bool { return os.Getenv("AXLE_FULL") == "1" }

// size returns how much of something an ordinary run does, or a full one.
func size(ordinary, inFull int) int {
	if full() {
		return inFull
	}
	return ordinary
}

func recordings(t *testing.T) []string {
	folder := os.Getenv("AXLE_SAMPLES")
	paths, _ := filepath.Glob(filepath.Join(folder, "snmp", "*.snmprec*"))
	if folder == "" || paths == nil {
		t.Skip("$AXLE_SAMPLES names no folder with recordings in snmp/")
	}
	return paths
}
