package redfish

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/axle/axle/internal/poller/probers/sensor"
)

// Limits on one walk, against a BMC whose links never end.
const (
	maxResources = 20_000
	maxWalkBytes = 64 << 20
	maxNotes     = 16
)

// Walk is one poll of a BMC. Its stages are called in order, one at a time:
// FindRoot, LogIn, ListChassis and ReadSensors.
type Walk struct {
	Readings sensor.Set
	TLS      *tls.ConnectionState // of the service root, if it came over TLS
	Notes    []string             // what was passed over

	session                 *Session
	root, sessions, chassis *url.URL
	found                   []resource // the chassis
	visited                 map[string]bool

	mu      sync.Mutex // for Notes and these, while members are fetched side by side
	bytes   int
	skipped error // why the first resource was passed over
}

// resource is a document and where it came from.
type resource struct {
	gjson.Result
	address *url.URL
}

// NewWalk returns a walk that has not begun. The target is the one that s was held for.
func (s *Session) NewWalk(target *url.URL) *Walk {
	return &Walk{
		session: s, root: rootOf(target), visited: map[string]bool{},
		sessions: s.root.JoinPath("SessionService", "Sessions"), chassis: s.root.JoinPath("Chassis"),
	}
}

// FindRoot reads from the service root where the sessions and the chassis are.
func (w *Walk) FindRoot(ctx context.Context) error {
	s := w.session
	r, err := s.getWithoutToken(ctx, w.root)
	w.TLS = r.tls
	if hasStatus(err, http.StatusUnauthorized) && s.settings.Username != "" {
		return nil // against the standard; the usual addresses will have to do
	}
	if err != nil {
		return err
	}
	root, err := sensor.ParseJSON(r.body)
	if err != nil {
		return fmt.Errorf("%s: %w", w.root.Path, err)
	}
	if u := w.resolve(w.root, linkOf(root.Get("Links.Sessions"))); u != nil {
		w.sessions = u
	} else if u := w.resolve(w.root, linkOf(root.Get("SessionService"))); u != nil {
		w.sessions = u.JoinPath("Sessions")
	}
	if w.chassis = w.resolve(w.root, linkOf(root.Get("Chassis"))); w.chassis == nil {
		return fmt.Errorf("%w: %s has no link to chassis on this host", ErrNotRedfish, w.root.Path)
	}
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
	first, err := w.get(ctx, w.chassis)
	if err != nil {
		return err
	}
	if !first.Get("Members").Exists() {
		return fmt.Errorf("%w: %s has no members", ErrNotRedfish, w.chassis.Path)
	}
	if w.found, err = w.members(ctx, first); err == nil && len(w.found) == 0 {
		return w.skipped
	}
	return err
}

// ReadSensors fills Readings. A resource that is missing or garbled is passed
// over, unless that leaves nothing.
func (w *Walk) ReadSensors(ctx context.Context) error {
	read := 0
	for _, chassis := range w.found {
		if !sensor.InUse(chassis.Result) {
			continue
		}
		device := cmp.Or(chassis.Get("Id").String(), path.Base(chassis.address.Path))
		for _, kind := range []string{"Thermal", "Power", "Sensors"} {
			n, err := w.readKind(ctx, chassis, device, kind)
			if err != nil {
				return err
			}
			read += n
		}
	}
	if read == 0 {
		return w.skipped
	}
	return nil
}

// readKind follows one link of a chassis, and returns how many resources it read sensors from.
func (w *Walk) readKind(ctx context.Context, chassis resource, device, kind string) (int, error) {
	u := w.follow(chassis, linkOf(chassis.Get(kind)))
	if u == nil {
		return 0, nil
	}
	r, err := w.get(ctx, u)
	if err != nil {
		return 0, w.tolerate(err)
	}
	switch kind {
	case "Thermal":
		w.Readings.AddThermal(device, r.Result)
		return 1, nil
	case "Power":
		w.Readings.AddPower(device, r.Result)
		return 1, nil
	}
	members, err := w.members(ctx, r)
	sensors := make([]gjson.Result, len(members))
	for i, m := range members {
		sensors[i] = m.Result
	}
	w.Readings.AddSensors(device, sensors)
	return len(sensors), err
}

// members fetches the members of a collection, from page on.
func (w *Walk) members(ctx context.Context, page resource) ([]resource, error) {
	var members []resource
	for {
		page.Get("Members").ForEach(func(_, m gjson.Result) bool {
			if u := w.follow(page, linkOf(m)); u != nil {
				if !m.Get("Reading").Exists() {
					m = gjson.Result{} // only a link, so far
				}
				members = append(members, resource{m, u})
			}
			return len(w.visited) <= maxResources
		})
		if len(w.visited) > maxResources {
			return nil, fmt.Errorf("the BMC's links are %w of %d", ErrLimit, maxResources)
		}
		next := w.follow(page, cmp.Or(page.Get(`Members\@odata\.nextLink`).Str, page.Get(`\@odata\.nextLink`).Str))
		if next == nil {
			return w.fetch(ctx, members)
		}
		var err error
		if page, err = w.get(ctx, next); w.tolerate(err) != nil {
			return nil, err
		}
	}
}

// fetch fills in the members that are only links, a few at a time, and returns those that it could.
func (w *Walk) fetch(ctx context.Context, members []resource) ([]resource, error) {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	var fetchers sync.WaitGroup
	for first := range requestsAtOnce {
		fetchers.Go(func() {
			for i := first; i < len(members) && ctx.Err() == nil; i += requestsAtOnce {
				if members[i].Exists() {
					continue
				}
				var err error
				if members[i], err = w.get(ctx, members[i].address); w.tolerate(err) != nil {
					fail(err)
				}
			}
		})
	}
	fetchers.Wait()
	return slices.DeleteFunc(members, func(m resource) bool { return !m.Exists() }), context.Cause(ctx)
}

// follow returns where a link leads, unless that is another host or was seen before.
func (w *Walk) follow(from resource, link string) *url.URL {
	if link == "" {
		return nil
	}
	u := w.resolve(from.address, link)
	if u == nil {
		w.note(fmt.Errorf("%w: a link in %s leads off this host", ErrNotRedfish, from.address.Path))
		return nil
	}
	key := strings.TrimSuffix(u.Path, "/") + "?" + u.RawQuery
	if w.visited[key] {
		return nil
	}
	w.visited[key] = true
	return u
}

// tolerate notes an error that concerns one resource, and returns any other.
func (w *Walk) tolerate(err error) error {
	status, isStatus := errors.AsType[*StatusError](err)
	if isStatus && status.Code != http.StatusUnauthorized && !errors.Is(err, errLogIn) || errors.Is(err, sensor.ErrNotJSON) {
		w.note(err)
		return nil
	}
	return err
}

func (w *Walk) note(err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.skipped = cmp.Or(w.skipped, err)
	if len(w.Notes) < maxNotes {
		w.Notes = append(w.Notes, "passed over: "+err.Error())
	}
}

func (w *Walk) get(ctx context.Context, u *url.URL) (resource, error) {
	r, err := w.session.getAuthorized(ctx, u, w.sessions)
	if err != nil {
		return resource{}, err
	}
	w.mu.Lock()
	w.bytes += len(r.body)
	tooMuch := w.bytes > maxWalkBytes
	w.mu.Unlock()
	if tooMuch {
		return resource{}, fmt.Errorf("the BMC's answers are %w of 64 MiB", ErrLimit)
	}
	document, err := sensor.ParseJSON(r.body)
	if err != nil {
		return resource{}, fmt.Errorf("%s: %w", u.Path, err)
	}
	return resource{document, u}, nil
}
