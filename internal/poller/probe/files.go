package probe

import (
	"context"
	"io/fs"

	"github.com/axle/axle/internal/poller/probe/sensor"
)

// readFiles is the hwmon and file probers.
func (r *run) readFiles() {
	m, path := r.target.module, r.target.address
	r.read(func(ctx context.Context, set *sensor.Set) error {
		if m.File != nil {
			return set.AddFile(path, &m.File.Gauge)
		}
		return set.AddHwmon(ctx, path)
	})
}

// read runs reader off the loop. Nothing can interrupt a read of a file, so a
// target whose last one still hangs starts no other: it holds one place in the lane.
func (r *run) read(reader func(context.Context, *sensor.Set) error) {
	t := r.target
	if t.reading {
		r.err = failf(Timeout, "an earlier read has still not returned")
		return
	}
	work := func(ctx context.Context) (*outcome, error) {
		var set sensor.Set
		o := &outcome{err: reader(ctx, &set)}
		if has[*fs.PathError](o.err) { // whatever number a driver answers with
			o.err = blame(Unreachable, o.err)
		}
		o.addReadings(&set, t.module.descs)
		return o, nil
	}
	r.adopt(inLane(r, sensorLane, func(resolve func(*outcome, error), leave func()) func() {
		t.reading = true
		return offloadUntil(t.module.loop, r.deadline(), work, func(o *outcome, err error) {
			t.reading = false
			leave()
			resolve(o, err)
		})
	}))
}
