package drivertest

import (
	"bytes"
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"net"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"github.com/axle/axle/internal/driver"
)

// Each error is given as the POSIX number and then as the Winsock one.
var (
	refused = []error{syscall.ECONNREFUSED, syscall.Errno(10061)}
	inUse   = []error{syscall.EADDRINUSE, syscall.Errno(10048)}
	tooLong = []error{syscall.EMSGSIZE, syscall.Errno(10040)}
	reset   = []error{syscall.ECONNRESET, syscall.Errno(10054)}
	broken  = append([]error{syscall.EPIPE, syscall.Errno(10053)}, reset...)
	missing = append([]error{syscall.ENOENT}, refused...)
)

// wantError checks that err is one of want, and does not name the endpoint.
func (l *loop) wantError(err error, want []error, at driver.Endpoint) {
	l.Helper()
	matches := false
	for _, w := range want {
		matches = matches || errors.Is(err, w)
	}
	if !matches {
		l.Fatalf("the error is %v, want %v", err, want[0])
	}
	place := at.Path
	if at.Network.Traits().IP {
		place = ":" + strconv.Itoa(int(at.Addr.Port()))
	}
	if _, wrapped := errors.AsType[*net.OpError](err); wrapped || strings.Contains(err.Error(), place) {
		l.Errorf("the error %q names an address", err)
	}
}

func (s *socket) expectEOF() {
	s.l.Helper()
	if err := s.end(); !errors.Is(err, io.EOF) || len(s.data) > 0 {
		s.l.Fatalf("receiving ended with %d more bytes and %v, want io.EOF alone", len(s.data), err)
	}
}

// talk checks that a connection carries bytes both ways.
func talk(a, b *socket) {
	a.l.Helper()
	a.send("ping")
	b.expect("ping")
	b.send("pong")
	a.expect("pong")
}

var static = sync.OnceValue(func() []byte {
	b := make([]byte, 8<<20+math.MaxUint8)
	_, _ = rand.NewChaCha8([32]byte{}).Read(b) // It never fails.
	return b
})

// noise returns up to 8 MiB, not to be written to, in which any loss,
// repetition or reordering shows.
func noise(size int, seed byte) []byte { return static()[seed:][:size:size] }

// clog sends until the peer, which must not be receiving, holds a send up.
// It returns all that was given to Send.
func (s *socket) clog() []byte {
	s.l.Helper()
	const block, lap, most = 256 << 10, 8 << 20, 256 << 20
	given := 0
	for !s.pending {
		if given == most {
			s.l.Fatalf("%d bytes went to a peer that is not receiving", given)
		}
		s.start(noise(lap, 0)[given%lap:][:block])
		given += block
		for left := -1; s.pending && left != len(s.unsent); {
			left = len(s.unsent)
			s.l.turn(s.l.now() + moment)
		}
		if s.sendErr != nil {
			s.l.Fatalf("sending: %v", s.sendErr)
		}
	}
	if given <= lap {
		return noise(given, 0)
	}
	return bytes.Repeat(noise(lap, 0), given/lap+1)[:given]
}
