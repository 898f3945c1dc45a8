package sensor

import (
	"context"
	"errors"
	"io/fs"
	"sync/atomic"
	"time"

	"github.com/axle/axle/cmd/axle/internal/probe"
)

// Labels are those of a built-in reading.
var Labels = []string{"device", "sensor"}

// OnFiles is the part of probe.Kind that is the same for each prober whose targets are files.
type OnFiles struct{}

// Reach implements probe.Kind.
func (OnFiles) Reach() probe.Reach { return probe.Files }

// Endpoint implements probe.Kind. Nothing is dialled.
func (OnFiles) Endpoint(string) (host, port string, err error) { return "", "", nil }

// AdmitHostname implements probe.Kind.
func (OnFiles) AdmitHostname(string, func(string) bool) error {
	return errors.New("reads files, and so takes no hostname")
}

// HoldsSecret implements probe.Kind.
func (OnFiles) HoldsSecret() bool { return false }

// Labels implements probe.Kind.
func (OnFiles) Labels() []string { return Labels }

// busyPoll is how often a probe looks whether its target's earlier read has returned.
const busyPoll = 50 * time.Millisecond

var fileReads = &probe.Lane{Name: "reads of sensors", Limit: 64}

// Reader is a prober that reads files, off the loop.
type Reader func(ctx context.Context, path string, report *probe.Report) error

// reading says that a read of a target is under way, perhaps for a probe that has timed out.
type reading struct{ atomic.Bool }

func (*reading) Release(bool) {}

// Hold implements probe.Holder.
func (Reader) Hold(string) probe.Held { return new(reading) }

// Probe implements probe.Prober. Nothing can interrupt a read of a file, so a target waits for its last one, and holds
// one place in the lane at most. That read need not hang: a pause of the process leaves one behind too.
func (read Reader) Probe(r *probe.Run) error {
	path := r.Target
	busy, _ := r.Held().(*reading)
	for busy.Load() {
		if err := r.Co.Sleep(busyPoll); err != nil {
			return probe.During("waiting for an earlier read to return", err)
		}
	}
	return r.OffLoop(fileReads, func(ctx context.Context, report *probe.Report) error {
		busy.Store(true)
		defer busy.Store(false)
		err := read(ctx, path, report)
		if _, ok := errors.AsType[*fs.PathError](err); ok { // whatever number a driver answers with
			return probe.Blame(probe.Unreachable, err)
		}
		return err
	})
}
