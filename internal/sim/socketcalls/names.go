//go:build linux && (amd64 || arm64)

package socketcalls

import (
	"context"
	"encoding/binary"
	"net/netip"
	"slices"
	"strings"
)

// nameServer is where each host's /etc/resolv.conf points. /etc/hosts alone would not
// do, since resolvers cache that file, and a test may add a host at any time.
var nameServer = netip.MustParseAddrPort("127.0.0.53:53")

type resolver interface {
	Resolve(ctx context.Context, network, host string) ([]netip.Addr, error)
}

// answerQuery returns the reply to a DNS query, or nil if that is malformed.
func answerQuery(r resolver, query []byte) []byte {
	const (
		headerSize      = 12
		typeA, typeAAAA = 1, 28
		response        = 0x8480 // authoritative, and recursion is available
		noSuchName      = 3
	)
	if len(query) < headerSize {
		return nil
	}
	name, rest, ok := parseName(query[headerSize:])
	if !ok || len(rest) < 4 {
		return nil
	}
	kindAndClass, kind := rest[:4], binary.BigEndian.Uint16(rest)
	flags := response | uint16(query[2]&1)<<8
	addresses, err := r.Resolve(context.Background(), "ip", name)
	if err != nil {
		flags |= noSuchName
	}
	addresses = slices.DeleteFunc(addresses, func(a netip.Addr) bool { return a.Is4() && kind != typeA || a.Is6() && kind != typeAAAA })
	reply := binary.BigEndian.AppendUint16(slices.Clone(query[:2]), flags)
	reply = append(reply, 0, 1, 0, byte(len(addresses)), 0, 0, 0, 0)
	reply = append(reply, query[headerSize:len(query)-len(rest)+4]...)
	for _, a := range addresses {
		// The name is a pointer to the question's, and the time to live is 0.
		reply = slices.Concat(reply, []byte{0xc0, headerSize}, kindAndClass, []byte{0, 0, 0, 0, 0, byte(a.BitLen() / 8)}, a.AsSlice())
	}
	return reply
}

func parseName(b []byte) (name string, rest []byte, ok bool) {
	const longestLabel = 63
	var labels []string
	for len(b) > 0 && b[0] <= longestLabel && int(b[0]) < len(b) {
		size := int(b[0])
		if size == 0 {
			return strings.Join(labels, "."), b[1:], true
		}
		labels, b = append(labels, string(b[1:1+size])), b[1+size:]
	}
	return "", nil, false
}
