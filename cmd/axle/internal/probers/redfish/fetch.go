package redfish

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/probers/sensor"
)

// Limits on one walk, against a BMC whose links never end.
const (
	maxResources = 20_000
	maxWalkBytes = 64 << 20
)

var (
	errTooManyLinks = fmt.Errorf("the BMC's links are %w of %d", ErrLimit, maxResources)
	errNoResource   = probe.Failf(probe.Parse, "the answer is empty, or holds an error in place of the resource")
	errNoChassis    = probe.Failf(probe.Parse, "the list of chassis is empty")
	errTooManyBytes = fmt.Errorf("the BMC's answers are %w of 64 MiB", ErrLimit)
)

// fetchThrough reads what is queued for the stages up to last, and all that it
// leads to. A slow resource holds up only one of the two requests at a time.
func (w *Walk) fetchThrough(ctx context.Context, last stage) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var failure error
	answers := make(chan *node)
	for busy := 0; ; busy-- {
		for ; failure == nil && busy < requestsAtOnce; busy++ {
			n := w.dequeue(last)
			if n == nil {
				break
			}
			w.recall(n)
			go func() {
				switch {
				case n.doc.Exists() || n.err != nil:
				case n.stage == partStage:
					n.page = w.loadPart(ctx, n)
				default:
					n.page = w.load(ctx, n)
				}
				answers <- n
			}()
		}
		if busy == 0 {
			return failure
		}
		if n := <-answers; failure == nil {
			failure = w.accept(n)
			if failure != nil {
				cancel()
			}
		}
	}
}

// dequeue returns a node of the earliest stage whose address was not asked for, or nil.
func (w *Walk) dequeue(last stage) *node {
	for s := range last + 1 {
		for len(w.queues[s]) > 0 {
			n := w.queues[s][0]
			w.queues[s] = w.queues[s][1:]
			if _, asked := w.pages[n.key()]; !asked {
				w.pages[n.key()] = page{}
				return n
			}
		}
	}
	return nil
}

// accept keeps an answer and queues its links. It returns an error that ends the poll.
func (w *Walk) accept(n *node) error {
	w.pages[n.key()] = n.page
	if n.err != nil {
		if costsOnlyItself(n) {
			return nil
		}
		return n.err
	}
	for child := range n.children() {
		if child.address == nil {
			continue
		}
		if n.again && child.doc.Exists() { // The collection's new answer holds the member's too.
			delete(w.pages, child.key())
		}
		w.links++
		if w.links > maxResources {
			if child.isOptional() {
				return nil
			}
			return errTooManyLinks
		}
		w.queues[child.stage] = append(w.queues[child.stage], child)
	}
	return nil
}

// costsOnlyItself reports whether the poll goes on without a resource that could not be read.
func costsOnlyItself(n *node) bool {
	if n.isOptional() {
		return probe.ReasonOf(n.err).OfTarget()
	}
	if errors.Is(n.err, errLogIn) || errors.Is(n.err, errExpired) || isBusy(n.err) || hasStatus(n.err, http.StatusUnauthorized) {
		return false
	}
	return statusOf(n.err) != nil || isGarbled(n.err)
}

// load reads one node. Two may run at a time.
func (w *Walk) load(ctx context.Context, n *node) page {
	if n.collection && n.address.RawQuery == "" {
		return w.loadCollection(ctx, n)
	}
	p := w.get(ctx, n, n.address)
	p.expanded = n.address.Query().Has("$expand")
	return p
}

func (w *Walk) get(ctx context.Context, n *node, u *url.URL) page {
	if w.bytes.Load() > maxWalkBytes {
		return page{err: errTooManyBytes}
	}
	r, err := w.ask(ctx, n, u)
	if err != nil {
		return page{err: err}
	}
	if w.bytes.Add(int64(len(r.body))) > maxWalkBytes {
		return page{err: errTooManyBytes}
	}
	doc, err := sensor.ParseJSON(r.body)
	if err != nil || !doc.IsObject() {
		return page{err: fmt.Errorf("%s: %w", u.Path, sensor.ErrNotJSON)}
	}
	if doc.Get("error").IsObject() || !doc.Get("*").Exists() {
		return page{err: fmt.Errorf("%s: %w", u.Path, errNoResource)}
	}
	return page{doc: doc}
}

// isGarbled reports whether a BMC gave a good status and something other than the resource.
func isGarbled(err error) bool {
	return errors.Is(err, sensor.ErrNotJSON) || errors.Is(err, errNoResource)
}

func (w *Walk) ask(ctx context.Context, n *node, u *url.URL) (response, error) {
	if n.isOptional() {
		return w.session.getOptional(ctx, u, w.chassis, w.sessions)
	}
	return w.session.getAuthorized(ctx, u, w.sessions)
}
