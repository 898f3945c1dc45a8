package redfish

import (
	"context"
	"crypto/tls"
	"fmt"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"

	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/probers/sensor"
)

// Walk is one poll of a BMC. Its steps are called in order, one at a time:
// FindRoot, LogIn, ListChassis and ReadSensors. It first fetches resources, in
// whatever order they come, and then surveys them in the order of their links.
type Walk struct {
	Survey sensor.Survey
	TLS    *tls.ConnectionState // of the service root, if it came over TLS

	session           *Session
	began             time.Time
	root              node
	sessions, chassis *url.URL
	expand            string // the query, if the root offers it

	queues   [stageCount][]*node
	pages    map[string]page // by node.key
	standing []*node         // the parts whose answers came from the cache
	links    int
	bytes    atomic.Int64

	// The survey fills these.
	power   power
	read    []*node
	unread  []string // trails
	origins []provenance
}

// NewWalk returns a walk that has not begun. The target is the one that s was held for.
func (s *Session) NewWalk(target *url.URL) *Walk {
	return &Walk{
		session: s, began: time.Now(), pages: map[string]page{},
		root:     node{link: link{kind: "ServiceRoot"}, address: rootOf(target)},
		sessions: s.root.JoinPath("SessionService", "Sessions"), chassis: s.root.JoinPath("Chassis"),
	}
}

// FindRoot reads from the service root where the sessions and the chassis are.
func (w *Walk) FindRoot(ctx context.Context) error {
	r, err := w.session.getWithoutToken(ctx, w.root.address)
	w.TLS = r.tls
	if hasStatus(err, http.StatusUnauthorized) && w.session.settings.Username != "" {
		return nil // against the standard; the usual address of sessions will have to do
	}
	if err != nil {
		return err
	}
	return w.readRoot(r.body)
}

func (w *Walk) readRoot(body []byte) error {
	at := w.root.address
	root, err := sensor.ParseJSON(body)
	if err != nil {
		return fmt.Errorf("%s: %w", at.Path, err)
	}
	if u := resolve(at, linkOf(root.Get("Links.Sessions"))); u != nil {
		w.sessions = u
	} else if u := resolve(at, linkOf(root.Get("SessionService"))); u != nil {
		w.sessions = u.JoinPath("Sessions")
	}
	chassis := resolve(at, linkOf(root.Get("Chassis")))
	if chassis == nil {
		return fmt.Errorf("%w: %s has no link to chassis on this host", ErrNotRedfish, at.Path)
	}
	w.root.doc, w.chassis, w.expand = root, chassis, expandQuery(root)
	return nil
}

// LogIn makes sure of a session, if the module has credentials.
func (w *Walk) LogIn(ctx context.Context) error {
	if w.session.settings.Username == "" {
		return nil
	}
	_, err := w.session.current(ctx, w.sessions)
	return err
}

// ListChassis fetches every chassis.
func (w *Walk) ListChassis(ctx context.Context) error {
	if !w.root.doc.Exists() {
		if err := w.findGuardedRoot(ctx); err != nil {
			return err
		}
	}
	if err := w.accept(&w.root); err != nil {
		return err
	}
	if err := w.fetchThrough(ctx, chassisStage); err != nil {
		return err
	}
	switch first := w.pages[(&node{address: w.chassis}).key()]; {
	case first.err != nil:
		return first.err
	case !first.doc.Get("Members").Exists():
		return fmt.Errorf("%w: %s has no members", ErrNotRedfish, w.chassis.Path)
	}
	var lost error
	for n := range w.inOrder(chassisStage) {
		if n.err == nil && !n.collection {
			return nil
		} else if lost == nil {
			lost = n.err
		}
	}
	if lost == nil {
		w.lose(&node{link: parts("Chassis", "Chassis"), parent: &w.root, address: w.chassis}, errNoChassis)
	}
	return lost
}

// findGuardedRoot reads a root that wants a session, or else makes do with the usual address of the chassis.
func (w *Walk) findGuardedRoot(ctx context.Context) error {
	r, err := w.session.getOptional(ctx, w.root.address, w.chassis, w.sessions)
	if err == nil {
		err = w.readRoot(r.body)
	}
	if err == nil || !probe.ReasonOf(err).OfTarget() {
		return err
	}
	w.lose(&w.root, err)
	w.root.doc = gjson.Parse(fmt.Sprintf(`{"Chassis": {"@odata.id": %q}}`, w.chassis.EscapedPath()))
	return nil
}

// ReadSensors fetches the rest and fills Survey. A resource that is missing
// or garbled is passed over, unless that leaves no sensors.
func (w *Walk) ReadSensors(ctx context.Context) error {
	if err := w.fetchThrough(ctx, sensorStage); err != nil {
		if probe.ReasonOf(err) == probe.Timeout && w.session.expansion.restedBefore(w.began) {
			w.session.expansion.rest(0) // one request for each sensor is too slow as well
		}
		return err
	}
	if err := sensor.ReadOptional(ctx, w.readOptional); err != nil {
		return err
	}
	return w.survey()
}

func (w *Walk) readOptional(ctx context.Context) error {
	if err := w.fetchThrough(ctx, overviewStage); err != nil {
		return err
	}
	return w.readParts(ctx)
}
