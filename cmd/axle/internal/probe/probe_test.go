package probe

import (
	"context"
	"net"
	"net/netip"
	"os"
	"syscall"
	"testing"
)

func TestReasonsOfSystemErrors(t *testing.T) {
	for errno, want := range map[syscall.Errno]Reason{
		syscall.EMFILE: Local, syscall.ENFILE: Local, syscall.EADDRNOTAVAIL: Local, syscall.ENOBUFS: Local,
		syscall.EHOSTUNREACH: Unreachable, syscall.ENETUNREACH: Unreachable, syscall.EACCES: Unreachable,
		syscall.ETIMEDOUT: Timeout, syscall.ECONNRESET: Closed, syscall.EPIPE: Closed, syscall.ECONNREFUSED: Refused,
	} {
		err := &net.OpError{Op: "dial", Net: "tcp", Err: os.NewSyscallError("connect", errno)}
		if got := ReasonOf(During("connecting", err)); got != want {
			t.Errorf("%v is %s, want %s", err, got, want)
		}
	}
	starved := System(func(context.Context, string, string) (net.Conn, error) {
		return nil, os.NewSyscallError("socket", syscall.EMFILE)
	})
	if _, err := Resolve(t.Context(), starved, "nowhere.invalid", &Family{Fallback: true}); ReasonOf(err) != Local {
		t.Errorf("%v is %s", err, ReasonOf(err))
	}
}

func TestReasonsAreKeptForGood(t *testing.T) {
	got := ""
	for r := DNS; r <= Canceled; r++ {
		got += " " + r.String()
	}
	if want := " dns refused unreachable timeout tls closed rejected mismatch status auth limit parse condition local canceled"; got != want {
		t.Errorf("got %s", got)
	}
}

func TestPreferredFamilyIsChosenAndTheOtherOnlyAsAFallback(t *testing.T) {
	four, six := netip.MustParseAddr("127.0.0.1"), netip.IPv6Loopback()
	for _, tc := range []struct {
		family Family
		found  []netip.Addr
		want   netip.Addr
	}{
		{Family{"ip6", true}, []netip.Addr{four, six}, six}, {Family{"ip4", true}, []netip.Addr{six, four}, four},
		{Family{"ip6", true}, []netip.Addr{four}, four}, {Family{"ip6", false}, []netip.Addr{four}, netip.Addr{}},
	} {
		got, err := choose("host", &tc.family, tc.found...)
		if got != tc.want || (err == nil) != tc.want.IsValid() {
			t.Errorf("%+v: got %v, %v", tc, got, err)
		}
	}
}
