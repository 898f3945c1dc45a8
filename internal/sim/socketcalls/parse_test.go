//go:build linux && (amd64 || arm64)

package socketcalls

import (
	"bytes"
	"context"
	"errors"
	"net/netip"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
	"pgregory.net/rapid"
)

// oneHost knows a single name.
type oneHost string

var hostAddresses = []netip.Addr{netip.MustParseAddr("10.0.0.1"), netip.MustParseAddr("fd00::1")}

func (h oneHost) Resolve(_ context.Context, _, name string) ([]netip.Addr, error) {
	if name != string(h) {
		return nil, errors.New("no such host")
	}
	return append([]netip.Addr(nil), hostAddresses...), nil
}

func query(name string, kind byte) []byte {
	b := []byte{0xab, 0xcd, 1, 0, 0, 1, 0, 0, 0, 0, 0, 0}
	for label := range strings.SplitSeq(name, ".") {
		b = append(append(b, byte(len(label))), label...)
	}
	return append(b, 0, 0, kind, 0, 1)
}

func TestNameServerAnswersWholeQueries(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		name := rapid.StringMatching(`[a-z0-9-]{1,63}(\.[a-z]{1,63}){0,2}`).Draw(t, "name")
		for i, kind := range []byte{1, 28} {
			q := query(name, kind)
			if reply := answerQuery(oneHost(name), q); reply[3]&15 != 0 || reply[7] != 1 || !bytes.HasSuffix(reply, hostAddresses[i].AsSlice()) {
				t.Errorf("the reply for the host is %x", reply)
			}
			if reply := answerQuery(oneHost("other."), q); reply[3]&15 != 3 || len(reply) != len(q) {
				t.Errorf("the reply for a stranger is %x", reply)
			}
			if reply := answerQuery(oneHost(name), q[:rapid.IntRange(0, len(q)-1).Draw(t, "cut")]); reply != nil {
				t.Errorf("the reply to part of a query is %x", reply)
			}
		}
	})
}

func FuzzQuery(f *testing.F) {
	f.Add(query("db", 1))
	f.Fuzz(func(t *testing.T, q []byte) {
		if reply := answerQuery(oneHost("db"), q); reply != nil && !bytes.HasPrefix(reply, q[:2]) {
			t.Errorf("the reply %x has another id", reply)
		}
	})
}

func FuzzAddress(f *testing.F) {
	for _, a := range []address{
		{family: unix.AF_INET, ip: netip.MustParseAddrPort("10.0.0.1:80")}, {family: unix.AF_INET6, ip: netip.MustParseAddrPort("10.0.0.1:80")},
		{family: unix.AF_INET6, ip: netip.MustParseAddrPort("[fd00::1]:80")}, {family: unix.AF_UNIX, path: "a"}, {family: unix.AF_UNIX, path: "@a\x00b"},
	} {
		f.Add(a.bytes())
	}
	f.Fuzz(func(t *testing.T, b []byte) {
		if len(b) < 2 || len(b) > 100 {
			return
		}
		if a, err := parseAddress(b); err == nil && a.family != unix.AF_UNSPEC {
			if again, err := parseAddress(a.bytes()); again != a || err != nil {
				t.Errorf("%+v comes back as %+v, %v", a, again, err)
			}
		}
	})
}
