package fsm_test

import (
	"bufio"
	"errors"
	"fmt"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/fsm"
	"github.com/axle/axle/port"
	"github.com/axle/axle/sim"
)

// plant is a link to a simulated device, and what both have heard.
type plant struct {
	*sim.World
	t        *testing.T
	link     *fsm.Link
	commands string
	events   []string
}

func newPlant(t *testing.T, w *sim.World) *plant {
	root := fsm.NewRoot(w.Host("agent", axle.Options{}), "plant")
	p := &plant{World: w, t: t, link: must(fsm.NewLink(root, "link", fsm.LinkOptions{Network: "tcp", Address: "device:502"}))}
	must(fsm.Opened.Watch(p.link.Object, func(fsm.Event[nothing]) { p.events = append(p.events, "opened") }))
	must(fsm.Closed.Watch(p.link.Object, func(e fsm.Event[error]) { p.events = append(p.events, e.Data.Error()) }))
	p.ok(p.link.Start())
	return p
}

func (p *plant) ok(errs ...error) {
	p.t.Helper()
	if err := errors.Join(errs...); err != nil {
		p.t.Fatal(err)
	}
}

func (p *plant) serve(device *axle.Loop) {
	must(port.Listen(device, "tcp", ":502", func(e port.Event) bool {
		switch e.Kind {
		case port.Accept:
			p.ok(e.Port.SetReceiving(true))
		case port.Read:
			p.commands += string(e.Port.Data())
			e.Port.Consume(len(e.Port.Data()))
		}
		return false
	}, port.Options{}))
}

func TestAbortedCommandNeverReachesTheDevice(t *testing.T) {
	for name, giveUp := range map[string]func(*plant){
		"Abort":                 func(p *plant) { p.link.Abort() },
		"Stop, Start and Abort": func(p *plant) { p.ok(p.link.Stop(), p.link.Start(), p.Run(time.Second)); p.link.Abort() },
	} {
		t.Run(name, func(t *testing.T) {
			sim.Test(t, sim.Options{Runs: 3}, func(t *testing.T, w *sim.World) {
				p := newPlant(t, w)
				p.serve(w.Host("device", axle.Options{}))
				p.ok(w.Run(time.Second))
				w.Partition("agent", "device")
				must(p.link.Write([]byte("open the valve\n")))
				p.ok(w.Run(5 * time.Second))
				giveUp(p)
				p.ok(w.Run(5 * time.Second))
				w.Heal("agent", "device")
				p.ok(w.Run(2 * time.Minute))
				must(p.link.Write([]byte("status\n")))
				p.ok(w.Run(time.Second))

				want := []string{"opened", "use of closed network connection", "opened"}
				if p.commands != "status\n" || !slices.Equal(p.events, want) {
					t.Errorf("the device ran %q, and the link published %q", p.commands, p.events)
				}
			})
		})
	}
}

func TestLinkPublishesWhyEachDialFailed(t *testing.T) {
	sim.Test(t, sim.Options{Runs: 3}, func(t *testing.T, w *sim.World) {
		device, p, refused := w.Host("device", axle.Options{}), newPlant(t, w), 0
		must(fsm.DialFailed.Watch(p.link.Object, func(e fsm.Event[error]) {
			refused++
			if !errors.Is(e.Data, syscall.ECONNREFUSED) {
				t.Errorf("the reason is %v", e.Data)
			} else if refused == 3 {
				p.serve(device)
			}
		}))
		p.link.Abort() // An attempt that is given up has not failed.
		p.ok(w.Run(time.Minute))
		if got := fmt.Sprint(refused, p.events); got != "3 [opened]" {
			t.Errorf("failures and events: %s", got)
		}
	})
}

func TestLinkForgetsAPortThatIsStoppedInItsLastEvent(t *testing.T) {
	sim.Test(t, sim.Options{}, func(t *testing.T, w *sim.World) {
		must(port.Listen(w.Host("device", axle.Options{}), "tcp", ":502", func(e port.Event) bool {
			if e.Kind == port.Accept {
				must(e.Port.Write([]byte("a line without an end")))
				_ = e.Port.Close()
			}
			return false
		}, port.Options{}))
		root := fsm.NewRoot(w.Host("agent", axle.Options{}), "plant")
		link, frames := must(fsm.NewLink(root, "link", fsm.LinkOptions{Network: "tcp", Address: "device:502", Split: bufio.ScanLines})), 0
		p := &plant{World: w, t: t}
		must(fsm.Message.Watch(link.Object, func(fsm.Event[any]) {
			frames++
			p.ok(link.Stop())
		}))
		p.ok(link.Start(), w.Run(time.Minute))
		if kept := link.StoppingPorts(); frames != 1 || kept != 0 {
			t.Errorf("after %d frames the link keeps %d ports", frames, kept)
		}
	})
}
