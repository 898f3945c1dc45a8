package snmp

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/probers/snmp/codec"
	"github.com/axle/axle/cmd/axle/internal/probers/snmp/mib"
)

// bulkByDefault is the max_repetitions of a walk in a module that sets it to 0.
const bulkByDefault = 50

var (
	errTooBig      = probe.Failf(probe.Limit, "the agent cannot fit one value into an answer (tooBig)")
	errOtherObject = probe.Failf(probe.Mismatch, "the agent answered for other objects than it was asked for")
)

// A reader gathers the values of one module. When it returns an error they are not whole, and must not be used.
type reader struct {
	*client
	module  *mib.Module
	values  *mib.Values
	skipped *mib.Skipped
	taken   int             // values, whether they were kept or not
	names   []codec.Binding // of the request
}

func (r *reader) read() error {
	r.timeout, r.retries = r.module.Timeout, r.module.Retries
	walks, gets := r.module.Walk, r.module.Get
	for i := range r.module.Filters {
		filter := &r.module.Filters[i]
		switch err := r.walk(filter.Object.OID); {
		case err == nil:
			walks, gets = filter.Apply(walks, gets, r.values)
		case slices.Contains([]probe.Reason{probe.Status, probe.Parse, probe.Limit}, probe.ReasonOf(err)):
			r.run.Note("a filter is not applied: " + err.Error())
		default:
			return err
		}
		r.values.Reset()
	}
	if err := r.get(gets); err != nil {
		return err
	}
	for _, root := range walks {
		if err := r.walk(root.OID); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) askFor(kind codec.Type, repetitions int, objects ...mib.Object) (*codec.PDU, error) {
	r.names = r.names[:0]
	for _, o := range objects {
		r.names = append(r.names, codec.Binding{Name: o.OID, Value: codec.Value{Type: codec.Null}})
	}
	return r.ask(codec.PDU{Type: kind, Index: int32(repetitions), Bindings: r.names})
}

// keep adds a value. One that is malformed costs only itself.
func (r *reader) keep(b *codec.Binding) error {
	r.taken++
	switch {
	case r.taken > mib.MaxValues: // also ends a walk of nothing but bad values
		return mib.ErrTooMuch
	case b.Absent():
		return nil
	case !mib.Fits(b):
		r.skipped.Add(b.Name, "has a malformed value")
		return nil
	}
	return r.values.Add(b, r.answeredAt.UnixMilli())
}

// isTooBig also knows an answer without values, which is how GetBulk says it.
func isTooBig(answer *codec.PDU) bool {
	return answer.Status == codec.TooBig || answer.Status == codec.NoError && len(answer.Bindings) == 0
}

func failureOf(answer *codec.PDU) error {
	switch {
	case isTooBig(answer):
		return errTooBig
	case answer.Status == codec.AuthorizationError, answer.Status == codec.NoAccess:
		return probe.Failf(probe.Auth, "the agent does not let these credentials read that (%v)", answer.Status)
	case answer.Status != codec.NoError:
		return probe.Failf(probe.Status, "the agent answered %v", answer.Status)
	}
	return nil
}

// get asks for single objects, several at a time. In version 1 one missing object would spoil the request for all.
func (r *reader) get(objects []mib.Object) error {
	batch := max(r.module.MaxRepetitions, 1)
	if r.version == codec.V1 {
		batch = 1
	}
	for len(objects) > 0 {
		asked := objects[:min(batch, len(objects))]
		answer, err := r.askFor(codec.Get, 0, asked...)
		switch {
		case err != nil:
		case isTooBig(answer) && len(asked) > 1:
			batch = len(asked) / 2
		case answer.Status == codec.NoSuchName && r.version == codec.V1:
			objects = objects[1:]
		default:
			err = r.keepAsked(asked, answer)
			objects = objects[min(len(answer.Bindings), len(asked)):] // an agent may leave out what does not fit
		}
		if err != nil {
			return probe.During("getting "+asked[0].String(), err)
		}
	}
	return nil
}

func (r *reader) keepAsked(asked []mib.Object, answer *codec.PDU) error {
	err := failureOf(answer)
	for i := 0; i < len(answer.Bindings) && err == nil; i++ {
		if i == len(asked) || !bytes.Equal(answer.Bindings[i].Name, asked[i].OID) {
			return errOtherObject
		}
		err = r.keep(&answer.Bindings[i])
	}
	return err
}

// A walk is the reading of one subtree.
type walk struct {
	*reader
	root, last codec.OID       // last is the object to go on from
	visited    map[string]bool // what last has been, if the agent need not keep order
	beyond     bool            // the agent's first object lay past the subtree
}

func (r *reader) walk(root codec.OID) error {
	w := walk{reader: r, root: root, last: append(make(codec.OID, 0, 2*len(root)), root...)}
	if r.module.AllowNonIncreasing {
		w.visited = map[string]bool{}
	}
	err := w.run()
	if err == nil && w.beyond {
		err = w.getRoot()
	}
	if err != nil {
		return probe.During("walking "+root.String(), err)
	}
	return nil
}

func (w *walk) run() error {
	kind, repetitions := codec.GetBulk, cmp.Or(w.module.MaxRepetitions, bulkByDefault)
	if w.version == codec.V1 {
		kind, repetitions = codec.GetNext, 0
	}
	w.answer.PDU.Bindings = slices.Grow(w.answer.PDU.Bindings[:0], min(repetitions, bulkByDefault))
	for {
		answer, err := w.askFor(kind, repetitions, mib.Object{OID: w.last})
		switch {
		case err != nil:
			return err
		case answer.Status == codec.NoSuchName: // version 1's end of the MIB, which some agents send in version 2c too
			return nil
		case isTooBig(answer) && repetitions > 1:
			repetitions /= 2
			continue
		}
		if err := failureOf(answer); err != nil {
			return err
		}
		if ended, err := w.take(answer.Bindings); ended || err != nil {
			return err
		}
	}
}

// take keeps the values of one answer. As snmp_exporter does, it allows disorder among them if all lie past w.last.
func (w *walk) take(bindings []codec.Binding) (ended bool, _ error) {
	previous := w.last
	for i := range bindings {
		b := &bindings[i]
		inside := b.Name.Below(w.root)
		switch {
		case b.Type == codec.EndOfMIBView, b.Absent() && bytes.Equal(b.Name, previous):
			return true, nil
		case !inside && i == 0 && len(w.last) == len(w.root) && codec.Compare(b.Name, w.root) >= 0:
			w.beyond = !b.Absent()
			return true, nil
		case w.visited == nil && codec.Compare(b.Name, w.last) <= 0:
			return false, probe.Failf(probe.Parse, "the agent went backwards, from %v to %v; to allow that, set allow_nonincreasing_oids in the SNMP module", previous, b.Name)
		case !inside:
			return true, nil
		}
		if err := w.keep(b); err != nil {
			return false, err
		}
		previous = b.Name
	}
	w.last = append(w.last[:0], previous...)
	return false, w.noteVisit()
}

func (w *walk) noteVisit() error {
	switch {
	case w.visited == nil:
		return nil
	case w.visited[string(w.last)]:
		return probe.Failf(probe.Parse, "the agent goes round in a circle, through %v", w.last)
	}
	w.visited[string(w.last)] = true
	return nil
}

// getRoot is for an empty subtree, whose root may itself be an object.
func (w *walk) getRoot() error {
	answer, err := w.askFor(codec.Get, 0, mib.Object{OID: w.root})
	switch {
	case err != nil || answer.Status == codec.NoSuchName:
		return err
	case failureOf(answer) != nil:
		w.skipped.Add(w.root, "cannot be read: "+failureOf(answer).Error())
	case bytes.Equal(answer.Bindings[0].Name, w.root):
		return w.keep(&answer.Bindings[0])
	}
	return nil
}
