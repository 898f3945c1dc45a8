package probe

import (
	"context"
	"time"
)

// freshFor is how long what came from files is used before they are read again.
const freshFor = time.Second

var secretReads = &Lane{Name: "reads of secrets", Limit: 16}

// Fresh is something that the probes of a module need, such as a secret. It
// spares them from each reading the same files. It is for one loop.
type Fresh[T any] struct {
	Load    func() (T, error)
	Lasting bool // Load reads no file, so it is called once, and on the loop

	value   T
	loaded  bool
	expires time.Time
}

// Get returns the value. An error is no fault of the target's.
func (f *Fresh[T]) Get(r *Run) (value T, err error) {
	switch {
	case f.loaded && (f.Lasting || r.started.Before(f.expires)):
		return f.value, nil
	case f.Lasting:
		value, err = f.Load()
	default:
		f.expires = r.started.Add(freshFor) // meanwhile the others go on with the old one
		value, err = Offload(r, secretReads, func(context.Context) (T, error) { return f.Load() })
	}
	f.value, f.loaded = value, err == nil
	if err != nil && ReasonOf(err) != Canceled {
		err = NoSecret(err)
	}
	return value, err
}
