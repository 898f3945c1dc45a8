package drivertest

import (
	"errors"
	"net"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/axle/axle/internal/driver"
)

var adoptTests = []test{
	{"AdoptedPipeCarriesEverythingAndEnds", adoptedPipeCarriesEverythingAndEnds},
	{"AdoptedPipeWithoutAReaderFails", adoptedPipeWithoutAReaderFails},
	{"AdoptedTerminalGivesEveryLine", adoptedTerminalGivesEveryLine},
	{"AdoptedListenerAcceptsAndKeepsItsFile", adoptedListenerAcceptsAndKeepsItsFile},
	{"AdoptedSeqpacketKeepsBoundsAndEnds", adoptedSeqpacketKeepsBoundsAndEnds},
	{"DescriptorCanBeAdoptedAgainWhileAnotherHoldsIt", descriptorCanBeAdoptedAgain},
	{"WhatCannotBePolledIsRefused", whatCannotBePolledIsRefused},
	{"ControlSeesEachSocketBeforeItIsBound", controlSeesEachSocketBeforeItIsBound},
	{"LongestAbstractNameWorks", longestAbstractNameWorks},
	{"DatagramThatDoesNotFitIsAnError", datagramThatDoesNotFitIsAnError},
}

// share adopts f, and leaves it open.
func (l *loop) share(f *os.File) *socket {
	l.Helper()
	d, err := driver.Describe(f)
	l.must(err)
	id, err := l.Driver.Adopt(f, d, driver.Options{})
	l.must(err)
	return l.add(id, d.Network)
}

func (l *loop) adopt(f *os.File) *socket {
	l.Helper()
	defer f.Close()
	return l.share(f)
}

func (l *loop) pipe() (r, w *os.File) {
	r, w, err := os.Pipe()
	l.must(err)
	return r, w
}

func (l *loop) socketPair(style int) (a, b *os.File) {
	fds, err := unix.Socketpair(unix.AF_UNIX, style|unix.SOCK_CLOEXEC, 0)
	l.must(err)
	return os.NewFile(uintptr(fds[0]), "a"), os.NewFile(uintptr(fds[1]), "b")
}

func adoptedPipeCarriesEverythingAndEnds(l *loop) {
	r, w := l.pipe()
	reader, writer := l.adopt(r), l.adopt(w)
	reader.expectBytes(writer.clog())
	l.until("the send to end", func() bool { return !writer.pending })
	writer.send("last")
	writer.release(false)
	reader.expect("last")
	reader.expectEOF()
}

func adoptedPipeWithoutAReaderFails(l *loop) {
	r, w := l.pipe()
	writer := l.adopt(w)
	writer.clog()
	r.Close()
	l.until("the send to end", func() bool { return !writer.pending })
	l.wantError(writer.sendErr, broken, driver.Endpoint{Network: driver.File, Path: w.Name()})
}

// A terminal that is not raw gives one line to a read, however many wait.
func adoptedTerminalGivesEveryLine(l *loop) {
	far, path := Terminal(l.T)
	near, err := os.OpenFile(path, os.O_RDWR|unix.O_NOCTTY, 0)
	l.must(err)
	s, text := l.adopt(near), strings.Repeat("a line\n", 20)
	_, err = far.WriteString(text)
	l.must(err)
	l.idle()
	s.expect(text)
}

func adoptedListenerAcceptsAndKeepsItsFile(l *loop) {
	original, err := net.ListenUnix("unix", &net.UnixAddr{Name: l.Path})
	l.must(err)
	original.SetUnlinkOnClose(false)
	f, err := original.File()
	l.must(errors.Join(err, original.Close()))
	listener := l.adopt(f)
	talk(l.connect(driver.Endpoint{Network: driver.Unix, Path: l.Path}, driver.Options{}), listener.accept())
	listener.release(false)
	l.must(os.Remove(l.Path))
}

func adoptedSeqpacketKeepsBoundsAndEnds(l *loop) {
	a, b := l.socketPair(unix.SOCK_SEQPACKET)
	sender, receiver := l.adopt(a), l.adopt(b)
	sender.send("one")
	sender.send("two")
	sender.release(false)
	if first, second := receiver.next(), receiver.next(); first.data != "one" || second.data != "two" {
		l.Errorf("received %q and %q", first.data, second.data)
	}
	receiver.expectEOF()
}

func descriptorCanBeAdoptedAgain(l *loop) {
	a, b := l.socketPair(unix.SOCK_STREAM)
	defer a.Close()
	peer := l.adopt(b)
	for range 3 {
		s := l.share(a)
		talk(s, peer)
		s.release(false)
	}
}

func whatCannotBePolledIsRefused(l *loop) {
	f, err := os.Open(os.DevNull)
	l.must(err)
	defer f.Close()
	d, err := driver.Describe(f)
	l.must(err)
	_, err = l.Driver.Adopt(f, d, driver.Options{})
	if err == nil || !strings.Contains(err.Error(), "cannot be polled") {
		l.Errorf("adopting %s: %v", os.DevNull, err)
	}
}

func controlSeesEachSocketBeforeItIsBound(l *loop) {
	errRefused := errors.New("refused by Control")
	refuse := driver.Options{Control: func(string, string, syscall.RawConn) error { return errRefused }}
	for _, l.network = range []network{tcp4, udp4} {
		seen := make(chan string, 2)
		o := driver.Options{TTL: 5, Control: func(network, address string, c syscall.RawConn) error {
			seen <- network + " " + address
			return c.Control(func(fd uintptr) {
				bound, _ := unix.Getsockname(int(fd))
				ttl, err := unix.GetsockoptInt(int(fd), unix.IPPROTO_IP, unix.IP_TTL)
				if port := bound.(*unix.SockaddrInet4).Port; port != 0 || ttl != 5 {
					l.Errorf("Control saw port %d and TTL %d, %v", port, ttl, err)
				}
			})
		}}
		_, at := l.listenAt(l.endpoint(), o)
		l.connect(at, o)
		name := l.network.name + " "
		if len(seen) != 2 || <-seen != name+l.endpoint().Addr.String() || <-seen != name+at.Addr.String() {
			l.Errorf("Control was not called once for each socket of %s, with its address", name)
		}
		_, err := l.Driver.Listen(l.endpoint(), refuse)
		l.wantError(err, []error{errRefused}, at)
		l.wantError(l.connectError(at, refuse), []error{errRefused}, at)
	}
}

func longestAbstractNameWorks(l *loop) {
	const longest = 108
	name := l.Abstract + strings.Repeat("x", longest-len(l.Abstract))
	listener, at := l.listenAt(driver.Endpoint{Network: driver.Unix, Path: name}, driver.Options{})
	talk(l.connect(at, driver.Options{}), listener.accept())
	at.Path += "x"
	l.wantError(l.connectError(at, driver.Options{}), []error{unix.EINVAL}, at)
}

func datagramThatDoesNotFitIsAnError(l *loop) {
	l.network = unixgram
	server, at := l.listen()
	client := l.connect(at, driver.Options{})
	client.send(string(noise(driver.MaxReceive+1, 0)))
	client.send("next")
	l.wantError(server.end(), tooLong, at)
	if m := server.next(); m.data != "next" {
		l.Errorf("then came %d bytes", len(m.data))
	}
}
