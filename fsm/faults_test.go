package fsm_test

import (
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/fsm"
	"github.com/axle/axle/port"
	"github.com/axle/axle/sim"
)

func echo(e port.Event) bool {
	switch e.Kind {
	case port.Accept:
		_ = e.Port.SetReceiving(true) // A port that has failed will say so.
	case port.Read:
		_, _ = e.Port.Write(e.Port.Data())
		e.Port.Consume(len(e.Port.Data()))
	default:
	}
	return false
}

func TestTaskGetsWholeAnswersOrDisconnectedOnAFaultyNetwork(t *testing.T) {
	sim.Test(t, sim.Options{Seed: 1, Runs: 5}, func(t *testing.T, w *sim.World) {
		w.SetFaults(sim.Faults{Latency: time.Millisecond, Jitter: time.Millisecond, Split: true, Refuse: 0.2, Reset: 0.02})
		must(port.Listen(w.Host("server", axle.Options{}), "tcp", ":7", echo, port.Options{}))
		root := fsm.NewRoot(w.Host("client", axle.Options{Logger: slog.New(slog.DiscardHandler)}), "root")
		link := must(fsm.NewLink(root, "link", fsm.LinkOptions{Network: "tcp", Address: "server:7"}))

		asked := 0
		job := fsm.Job{
			Action: func(*fsm.Task) error {
				asked++
				_, err := fmt.Fprintln(link, "request", asked)
				return err
			},
			Result: func(_ *fsm.Task, answer any) error {
				if got := fmt.Sprintf("%s", answer); got != fmt.Sprint("request ", asked) {
					return fmt.Errorf("request %d got %q", asked, got)
				}
				return nil
			},
		}
		task := must(fsm.NewTask(root, "task", fsm.TaskOptions{Responder: link.Object, ConnectTimeout: -1, Jobs: []fsm.Job{job, job}}))

		const runs = 100
		succeeded, disconnected := 0, 0
		must(fsm.Ended.Watch(task.Object, func(e fsm.Event[fsm.TaskEnd]) {
			switch err := e.Data.Err; {
			case err == nil:
				succeeded++
			case errors.Is(err, fsm.ErrDisconnected):
				disconnected++
			default:
				t.Error(err)
				return
			}
			if succeeded+disconnected < runs && task.Start() != nil {
				t.Error("the task did not start again")
			}
		}))
		if err := errors.Join(root.StartTree(), w.Run(time.Hour)); err != nil {
			t.Fatal(err)
		}
		if succeeded+disconnected != runs || succeeded == 0 || disconnected == 0 {
			t.Errorf("%d runs succeeded and %d were disconnected", succeeded, disconnected)
		}
	})
}

func TestLinkWarnsOnceForEachSeriesOfFailures(t *testing.T) {
	sim.Test(t, sim.Options{}, func(t *testing.T, w *sim.World) {
		f := &fixture{T: t}
		loop := w.Host("client", axle.Options{Logger: slog.New(slog.NewTextHandler(&f.log, nil))})
		server := w.Host("server", axle.Options{})
		k := must(fsm.NewLink(fsm.NewRoot(loop, "root"), "link", fsm.LinkOptions{Network: "tcp", Address: "server:7"}))
		noteAfterAMinute := func() {
			f.ok(w.Run(time.Minute))
			f.note(k.Connected(), strings.Count(f.log.String(), "cannot connect"))
		}
		f.ok(k.Start())
		noteAfterAMinute()

		f.ok(k.Stop(), k.Start())
		f.note(k.NextBackoff())
		noteAfterAMinute()

		listener := must(port.Listen(server, "tcp", ":7", func(port.Event) bool { return false }, port.Options{}))
		noteAfterAMinute()

		f.ok(listener.Close())
		w.Reset("client", "server")
		noteAfterAMinute()
		f.wantNotes("false 1", "100ms", "false 2", "true 2", "false 3")
	})
}
