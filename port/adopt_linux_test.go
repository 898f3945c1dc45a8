package port_test

import (
	"crypto/tls"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/axle/axle/internal/leaktest"
	"github.com/axle/axle/internal/testserver"
	"github.com/axle/axle/port"
)

func (r *rig) adopt(f *os.File, o port.Options) *witness {
	r.Helper()
	w := &witness{rig: r}
	var err error
	w.Port, err = port.Adopt(r.loop, f, w.handle, o)
	r.must(err)
	r.wantErr("closing the adopted file", f.Close(), os.ErrClosed)
	return w
}

func (r *rig) pipe() (reader, writer *os.File) {
	reader, writer, err := os.Pipe()
	r.must(err)
	r.own(reader)
	r.own(writer)
	return reader, writer
}

// fileOf returns the descriptor of a socket of package net, which it closes.
func (r *rig) fileOf(socket interface{ Close() error }) *os.File {
	f, err := socket.(interface{ File() (*os.File, error) }).File()
	r.must(err)
	r.must(socket.Close())
	return f
}

func TestChildProcessTalksThroughAdoptedPipes(t *testing.T) {
	leaktest.Check(t)
	r := newRig(t)
	stdin, toChild := r.pipe()
	fromChild, stdout := r.pipe()
	cat := exec.Command(testserver.Program(t, "cat"))
	cat.Stdin, cat.Stdout = stdin, stdout
	r.must(cat.Start())
	r.must(stdin.Close())
	r.must(stdout.Close())

	in, out := r.adopt(toChild, port.Options{}), r.adopt(fromChild, port.Options{})
	_, err := out.Write([]byte("the wrong way"))
	r.wantErr("writing to the end that reads", err, net.ErrClosed)
	r.queue(in.Port, flood()[:1<<20])
	r.must(in.CloseWrite())
	r.must(out.SetReceiving(true))
	out.await(port.Close)
	out.awaitData(string(flood()[:1<<20]))
	in.await(port.Close)
	r.must(cat.Wait())
	if out.kinds[0] != port.Connect {
		t.Errorf("heard %v first", out.kinds[0])
	}
}

func TestWritingEndOfAPipeFailsClearly(t *testing.T) {
	r := newRig(t)
	reader, writer := r.pipe()
	w := r.adopt(writer, port.Options{})
	r.must(reader.Close())
	r.write(w.Port, "anyone?")
	w.await(port.Failed)
	r.wantErr("writing", w.Err(), unix.EPIPE)

	_, writer = r.pipe()
	w = r.adopt(writer, port.Options{})
	r.must(w.Receive())
	w.await(port.Failed)
	r.wantWords(w.Err(), "open only for writing")
}

func TestAdoptedInotifyReportsANewFile(t *testing.T) {
	r, folder := newRig(t), t.TempDir()
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC)
	r.must(err)
	_, err = unix.InotifyAddWatch(fd, folder, unix.IN_CREATE)
	r.must(err)
	w := r.adopt(os.NewFile(uintptr(fd), "inotify"), port.Options{})
	r.must(w.SetReceiving(true))
	for _, name := range []string{"first", "second"} {
		r.must(os.WriteFile(filepath.Join(folder, name), nil, 0o600))
		r.until(name, func() bool { return strings.Contains(string(w.Data()), name) })
	}
}

func TestAdoptedListenersServe(t *testing.T) {
	r := newRig(t)
	ln := r.netListen("tcp", "127.0.0.1:0")
	p, err := port.Adopt(r.loop, r.fileOf(ln), echo, port.Options{})
	r.must(err)
	if p.LocalAddr().String() != ln.Addr().String() || p.RemoteAddr() != nil {
		t.Errorf("the listener on %v has the addresses %v and %v", ln.Addr(), p.LocalAddr(), p.RemoteAddr())
	}
	c := r.netDial(ln.Addr())
	r.send(c, "activated")
	r.expect(c, "activated")

	udp, err := net.ListenPacket("udp", "127.0.0.1:0")
	r.must(err)
	w := r.adopt(r.fileOf(udp), port.Options{})
	w.react = echoDatagram
	r.must(w.SetReceiving(true))
	c = r.netDial(udp.LocalAddr())
	r.send(c, "a datagram")
	r.expect(c, "a datagram")
}

func TestAdoptedConnectionsTakeTheirEndOfTLS(t *testing.T) {
	r := newRig(t)
	ln := r.netListen("tcp", "127.0.0.1:0")
	dialled := r.netDial(ln.Addr())
	// Their roles are the reverse of TCP's.
	client := r.adopt(r.fileOf(r.netAccept(ln)), port.Options{TLS: clientTLS()})
	f := r.fileOf(dialled)
	_, err := port.Adopt(r.loop, f, nil, port.Options{TLS: &tls.Config{}})
	r.wantWords(err, "a TLS server needs Certificates")
	server := r.adopt(f, port.Options{TLS: testserver.ServerTLS()})
	r.write(client.Port, "secret")
	r.must(server.Receive())
	server.awaitData("secret")
	if _, secure := server.ConnectionState(); !secure || server.RemoteAddr().String() != ln.Addr().String() {
		t.Errorf("the connection to %v has TLS: %t", server.RemoteAddr(), secure)
	}
}

func TestAdoptRefusesByNameAndLeavesTheFile(t *testing.T) {
	leaktest.Check(t)
	r, folder := newRig(t), t.TempDir()
	open := func(name string, flag int) *os.File {
		f, err := os.OpenFile(name, flag, 0o600)
		r.must(err)
		return f
	}
	idle, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	r.must(err)
	for want, f := range map[string]*os.File{
		"readings.log: a regular file":    open(filepath.Join(folder, "readings.log"), os.O_CREATE),
		folder + ": a folder":             open(folder, 0),
		"null: the descriptor cannot be":  open(os.DevNull, 0),
		"neither connected nor listening": os.NewFile(uintptr(idle), "idle"),
	} {
		_, err := port.Adopt(r.loop, f, nil, port.Options{})
		r.wantWords(err, want)
		r.must(f.Close())
		_, err = port.Adopt(r.loop, f, nil, port.Options{})
		r.wantErr("adopting a closed file", err, os.ErrClosed)
	}
	_, err = port.Adopt(r.loop, nil, nil, port.Options{})
	r.wantErr("adopting nil", err, os.ErrInvalid)
	reader, _ := r.pipe()
	r.must(r.loop.Close())
	_, err = port.Adopt(r.loop, reader, nil, port.Options{})
	r.wantErr("adopting on a closed loop", err, net.ErrClosed)
}
