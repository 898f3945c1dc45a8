package fsm_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/fsm"
	"github.com/axle/axle/internal/testserver"
	"github.com/axle/axle/port"
)

// serve gives one connection to each function in turn, on the standard library's net.
func (f *fixture) serve(address string, handlers ...func(net.Conn)) string {
	listener := must(net.Listen("tcp", address))
	var serving sync.WaitGroup
	serving.Go(func() {
		for _, handle := range handlers {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			_ = conn.SetDeadline(time.Now().Add(patience))
			handle(conn)
			conn.Close()
		}
	})
	f.Cleanup(func() { f.ok(f.loop.Close(), listener.Close()); serving.Wait() })
	return listener.Addr().String()
}

const (
	anyPort  = "127.0.0.1:0"
	patience = 30 * time.Second
)

func says(text string) func(net.Conn) { return func(c net.Conn) { _, _ = io.WriteString(c, text) } }

func echoes(c net.Conn) { _, _ = io.Copy(c, c) }

// link returns a running link whose events are noted.
func (f *fixture) link(o fsm.LinkOptions) *fsm.Link {
	if o.Network == "" {
		o.Network = "tcp"
	}
	k := must(fsm.NewLink(f.root, "link", o))
	must(fsm.Opened.Watch(k.Object, func(fsm.Event[nothing]) { f.note("opened") }))
	must(fsm.Message.Watch(k.Object, func(e fsm.Event[any]) { f.note(fmt.Sprintf("%q", e.Data)) }))
	must(fsm.Closed.Watch(k.Object, func(e fsm.Event[error]) { f.note(e.Data) }))
	f.ok(k.Start())
	return k
}

// await runs the loop until o has published s so many times, and returns the last payload.
func await[P any](f *fixture, s fsm.Signal[P], o *fsm.Object, times int) (last P) {
	f.Helper()
	defer must(s.Watch(o, func(e fsm.Event[P]) {
		times--
		if times == 0 {
			last = e.Data
			f.loop.Stop()
		}
	}))()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	if err := f.loop.Run(ctx); err != nil {
		f.Fatalf("waiting for %s: %v, after %q", s.Name(), err, f.notes)
	}
	return last
}

func TestLinkPublishesEachConnectionAndDialsAgain(t *testing.T) {
	f := newFixture(t, axle.Auto)
	address := f.serve(anyPort, says("one\r\n\ntwo\n"), says("three\ncut sh"))
	k := f.link(fsm.LinkOptions{Address: address, MaxBackoff: time.Millisecond})
	var kept []any
	must(fsm.Message.Watch(k.Object, func(e fsm.Event[any]) { kept = append(kept, e.Data) }))
	f.wantErr(await(f, fsm.Closed, k.Object, 2), io.ErrUnexpectedEOF)
	f.note(fmt.Sprintf("%s", kept))
	f.wantNotes("opened", `"one"`, `""`, `"two"`, "EOF", "opened", `"three"`, "unexpected EOF", "[one  two three]")
}

func TestFrameMayArriveInPieces(t *testing.T) {
	f := newFixture(t, axle.Auto)
	k := f.link(fsm.LinkOptions{Address: f.serve(anyPort, echoes)})
	await(f, fsm.Opened, k.Object, 1)
	for _, piece := range []string{"a\nb", "c\r\nd\r", "\n"} {
		must(k.Write([]byte(piece)))
		await(f, fsm.Message, k.Object, 1)
	}
	f.wantNotes("opened", `"a"`, `"bc"`, `"d"`)
}

func TestSplitDecidesTheFramesAndCanEndTheConnection(t *testing.T) {
	giving := func(advance int, frame []byte, err error) bufio.SplitFunc {
		return func([]byte, bool) (int, []byte, error) { return advance, frame, err }
	}
	for _, test := range []struct {
		split bufio.SplitFunc
		want  []string
	}{
		{bufio.ScanWords, []string{`"a"`, `"b"`, "EOF"}},
		{giving(1, nil, nil), []string{"EOF"}},
		{giving(0, []byte("last"), bufio.ErrFinalToken), []string{`"last"`, "EOF"}},
		{giving(0, nil, errBoom), []string{"boom"}},
		{giving(-1, nil, nil), []string{bufio.ErrNegativeAdvance.Error()}},
		{giving(99, nil, nil), []string{bufio.ErrAdvanceTooFar.Error()}},
		{giving(0, []byte("again"), nil), []string{io.ErrNoProgress.Error()}},
	} {
		for _, halfOpen := range []bool{false, true} {
			f := newFixture(t, axle.Auto)
			o := fsm.LinkOptions{Address: f.serve(anyPort, says(" a b")), Split: test.split, Port: port.Options{HalfOpen: halfOpen}}
			f.wantErr(await(f, fsm.Closed, f.link(o).Object, 1), nil)
			f.wantNotes(append([]string{"opened"}, test.want...)...)
		}
	}
}

func TestEndlessFrameEndsTheConnection(t *testing.T) {
	f := newFixture(t, axle.Auto)
	k := f.link(fsm.LinkOptions{Address: f.serve(anyPort, echoes), Port: port.Options{ReadLimit: 100}})
	await(f, fsm.Opened, k.Object, 1)
	must(k.Write(make([]byte, 1000)))
	f.wantErr(await(f, fsm.Closed, k.Object, 1), port.ErrReadLimit)
}

func TestDatagramEndsItsLastFrame(t *testing.T) {
	f := newFixture(t, axle.Auto)
	server := must(port.Listen(f.loop, "udp", anyPort, func(e port.Event) bool {
		if e.Kind == port.Read {
			must(e.Port.WriteToAddrPort(e.Port.Data(), e.From))
		}
		return false
	}, port.Options{}))
	f.ok(server.SetReceiving(true))
	k := f.link(fsm.LinkOptions{Network: "udp", Address: server.LocalAddr().String()})
	await(f, fsm.Opened, k.Object, 1)
	must(k.Write([]byte("a\nb")))
	await(f, fsm.Message, k.Object, 2)
	f.wantNotes("opened", `"a"`, `"b"`)
}

func TestStopSendsWhatIsQueuedAndNothingFollowsClosed(t *testing.T) {
	f := newFixture(t, axle.Auto)
	heard := make(chan []byte, 1)
	k := f.link(fsm.LinkOptions{Address: f.serve(anyPort, func(c net.Conn) {
		says("first\nsecond\n")(c)
		all, _ := io.ReadAll(c)
		heard <- all
	})})
	_, err := k.Write([]byte("too early"))
	f.wantErr(err, fsm.ErrDisconnected)
	must(fsm.Message.Watch(k.Object, func(fsm.Event[any]) {
		must(k.Write([]byte("bye")))
		f.ok(k.Stop())
	}))
	f.run()
	_, err = k.Write([]byte("too late"))
	f.wantErr(err, fsm.ErrDisconnected)
	f.note(string(<-heard))
	f.wantNotes("opened", `"first"`, net.ErrClosed.Error(), "bye")
}

func TestLinkMayBeRestartedOrDestroyedAtEveryChangeOfState(t *testing.T) {
	for _, state := range []string{"connecting", "open", "backing off", "idle"} {
		for _, destroy := range []bool{false, true} {
			t.Run(fmt.Sprint(state, " ", destroy), func(t *testing.T) {
				f := newFixture(t, axle.Auto)
				address := f.serve(anyPort, slices.Repeat([]func(net.Conn){says("")}, 20)...)
				k := f.link(fsm.LinkOptions{Address: address, MaxBackoff: time.Millisecond})
				changes, meddled := 0, false
				must(fsm.StateChanged.Watch(k.Object, func(e fsm.Event[fsm.Change]) {
					changes++
					switch {
					case e.Data.To == state && !meddled:
						meddled = true
						if destroy {
							f.ok(k.Destroy())
						} else {
							f.ok(k.StopTree(), k.Start())
						}
					case changes%7 == 0:
						f.loop.Defer(func() { _ = k.Stop() })
					}
				}))
				f.run()
				if !meddled || k.Connected() { // Only a link with no port and no timer lets the loop fall idle.
					t.Errorf("meddled %v, connected %v", meddled, k.Connected())
				}
				for i, note := range f.notes {
					if (note == "opened") != (i%2 == 0) || len(f.notes)%2 != 0 {
						t.Fatalf("Opened and Closed do not pair up: %q", f.notes)
					}
				}
			})
		}
	}
}

func TestLinkKeepsTryingUntilTheServerIsThere(t *testing.T) {
	f := newFixture(t, axle.Auto)
	address := testserver.ClosedAddr(t)
	k := f.link(fsm.LinkOptions{Address: address, MaxBackoff: time.Millisecond})
	ask := fsm.Job{Action: func(*fsm.Task) error { _, err := k.Write([]byte("hello\n")); return err }, Timeout: patience}
	task := must(fsm.NewTask(f.root, "task", fsm.TaskOptions{Responder: k.Object, ConnectTimeout: patience, Jobs: []fsm.Job{ask}}))
	f.ok(task.Start())
	await(f, fsm.StateChanged, k.Object, 5)
	f.serve(address, echoes)
	f.ok(await(f, fsm.Ended, task.Object, 1).Err)
	f.wantNotes("opened", `"hello"`)
	f.wantLog("WARN", "root/link", address)
}

// A missing socket file fails at once, with no I/O to wait for, so the virtual clock can run.
func TestBackOffDoublesToItsLimitWithJitter(t *testing.T) {
	missing := filepath.Join(t.TempDir(), "none")
	virtual(t, func(f *fixture) {
		k := f.link(fsm.LinkOptions{Network: "unix", Address: missing, MinBackoff: time.Second, MaxBackoff: 10 * time.Second})
		await(f, fsm.StateChanged, k.Object, 1)
		var waits []time.Duration
		for _, seconds := range []int{1, 2, 4, 8, 10, 10, 10, 10} {
			before := f.elapsed()
			await(f, fsm.StateChanged, k.Object, 2)
			wait, longest := f.elapsed()-before, time.Duration(seconds)*time.Second
			waits = append(waits, wait)
			if wait < longest/2 || wait > longest {
				f.Errorf("waited %v, want half to all of %v", wait, longest)
			}
		}
		if len(slices.Compact(waits[4:])) == 1 {
			f.Errorf("no jitter in %v", waits)
		}
		if n := strings.Count(f.log.String(), "\n"); n != 1 {
			f.Errorf("%d warnings", n)
		}
		f.wantLog("cannot connect")
	})
}

func TestBackOffBeginsAnewOnlyAfterAUsefulConnection(t *testing.T) {
	f := newFixture(t, axle.Auto)
	address := f.serve(anyPort, says(""), says(""), says(""), says("frame\n"))
	k := f.link(fsm.LinkOptions{Address: address, MinBackoff: time.Millisecond, MaxBackoff: time.Hour})
	var next []time.Duration
	must(fsm.Closed.Watch(k.Object, func(fsm.Event[error]) { next = append(next, k.NextBackoff()/time.Millisecond) }))
	f.wantErr(await(f, fsm.Closed, k.Object, 4), io.EOF)
	if !slices.Equal(next, []time.Duration{2, 4, 8, 2}) {
		t.Errorf("got %d ms", next)
	}
}

func TestPanicInASubscriberCostsTheConnection(t *testing.T) {
	f := newFixture(t, axle.Auto)
	k := f.link(fsm.LinkOptions{Address: f.serve(anyPort, says("a\nb\n"))})
	must(fsm.Message.Watch(k.Object, func(fsm.Event[any]) { panic(errBoom) }))
	f.wantErr(f.loop.RunUntilIdle(context.Background()), errBoom)
	f.wantState(k.Object, "backing off")
	f.wantNotes("opened", `"a"`, "fsm: a panic interrupted the link's input")
}

func TestLinkThatCouldNeverWorkIsRefused(t *testing.T) {
	f := newFixture(t, axle.Auto)
	for want, o := range map[string]fsm.LinkOptions{
		"unknown network sctp":   {Network: "sctp", Address: anyPort},
		"missing port":           {Network: "tcp", Address: "127.0.0.1"},
		"missing socket path":    {Network: "unix"},
		"back-off from 2s to 1s": {Network: "tcp", Address: anyPort, MinBackoff: 2 * time.Second, MaxBackoff: time.Second},
		"must be positive":       {Network: "tcp", Address: anyPort, MaxBackoff: -1},
	} {
		_, err := fsm.NewLink(f.root, "db", o)
		f.wantErr(err, nil, `fsm: link "db"`, want)
	}
}

func TestWriteInTheLastMessageOfAConnectionIsDisconnected(t *testing.T) {
	f := newFixture(t, axle.Auto)
	k := f.link(fsm.LinkOptions{Address: f.serve(anyPort, says("last")), Split: bufio.ScanWords})
	must(fsm.Message.Watch(k.Object, func(fsm.Event[any]) { f.note(k.Write([]byte("late"))) }))
	f.wantErr(await(f, fsm.Closed, k.Object, 1), io.EOF)
	f.ok(k.Stop())
	f.wantNotes("opened", `"last"`, "0 fsm: disconnected", "EOF")
}
