package poller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/axle/axle/cmd/axle/internal/cluster"
	"github.com/axle/axle/cmd/axle/internal/engine"
	"github.com/axle/axle/cmd/axle/internal/setting"
)

// etcd grants no lease under 2s, and a lease is shorter than the TTL.
const shortestTTL, longestTTL = 3 * time.Second, time.Hour

// FleetOptions say which fleet to join. Without Etcd there is none.
type FleetOptions struct {
	Etcd       []string // URLs, or lists of them with commas
	Name       string
	Member     string // empty: the host's name and the web port
	TTL        time.Duration
	AccessFile string
}

// Validate returns an InputError for options that cannot work.
func (o *FleetOptions) Validate() error {
	_, err := o.registry()
	return err
}

// registry returns nil without a fleet.
func (o *FleetOptions) registry() (cluster.Registry, error) {
	if o.Etcd == nil {
		return nil, nil
	}
	endpoints, secure, err := o.endpoints()
	err = cmp.Or(err, o.validateSettings())
	if err != nil {
		return nil, InputError{err}
	}
	var access *cluster.Access
	if o.AccessFile != "" {
		access, err = cluster.LoadAccess(o.AccessFile)
		if err != nil {
			return nil, InputError{err}
		}
		if access.TLS != nil && !secure {
			return nil, InputError{fmt.Errorf("%s has a tls_config, so --cluster.etcd must begin with https://", o.AccessFile)}
		}
	}
	return cluster.NewEtcd(endpoints, access, o.Name, o.TTL), nil
}

func (o *FleetOptions) validateSettings() error {
	if err := cluster.ValidName(o.Name); err != nil {
		return fmt.Errorf("--cluster.name: %w", err)
	}
	if err := cluster.ValidName(o.Member); err != nil && o.Member != "" {
		return fmt.Errorf("--cluster.member: %w", err)
	}
	if o.TTL < shortestTTL || o.TTL > longestTTL || o.TTL%time.Second != 0 {
		return errors.New("--cluster.ttl must be whole seconds, from 3s to 1h")
	}
	return nil
}

func (o *FleetOptions) endpoints() (urls []string, secure bool, err error) {
	for text := range strings.SplitSeq(strings.Join(o.Etcd, ","), ",") {
		u, err := url.Parse(strings.TrimSpace(text))
		switch {
		case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || u.Port() == "" || strings.Trim(u.Path, "/") != "":
			return nil, false, fmt.Errorf("--cluster.etcd: %q is not a URL such as http://127.0.0.1:2379", setting.DisplayAddress(text))
		case u.User != nil:
			return nil, false, errors.New("--cluster.etcd: put the username and password in --cluster.config.file")
		case urls != nil && secure != (u.Scheme == "https"):
			// etcd's client would use the first one's scheme for all.
			return nil, false, errors.New("--cluster.etcd: the URLs must all be http, or all https")
		}
		urls, secure = append(urls, u.Scheme+"://"+u.Host), u.Scheme == "https"
	}
	return urls, secure, nil
}

// newFleet returns the member that serves at s, or nil without a fleet.
func (o *FleetOptions) newFleet(s *site, logger *slog.Logger) (*cluster.Fleet, error) {
	registry, err := o.registry()
	if registry == nil {
		return nil, err
	}
	host, err := os.Hostname()
	if err != nil {
		return nil, fmt.Errorf("cannot learn this host's name: %w", err)
	}
	name, address := s.identity(host)
	name = cmp.Or(o.Member, name)
	if address == "" {
		logger.Warn("Other members and Prometheus cannot be told where this one is; set --web.external-url")
	} else if endpoints, _, _ := o.endpoints(); onLoopback(address) && !slices.ContainsFunc(endpoints, onLoopback) {
		logger.Warn("Other machines cannot reach this member's metrics; set --web.listen-address", "url", address)
	}
	logger.Info("Joining a fleet", "fleet", o.Name, "member", name, "url", address)
	return cluster.NewFleet(cluster.FleetOptions{Name: o.Name, Member: name, URL: address, TTL: o.TTL, Registry: registry, Logger: logger}), nil
}

// identity returns a member's default name, and the URL of its dashboard for other machines.
func (s *site) identity(host string) (name, address string) {
	name = host
	var listening string
	if len(s.listeners) > 0 {
		var port string
		listening, port, _ = net.SplitHostPort(s.listeners[0].Addr().String())
		name = net.JoinHostPort(host, port)
	}
	u, err := url.Parse(s.url)
	if err != nil {
		return name, ""
	}
	u.User = nil
	if net.ParseIP(listening).IsUnspecified() && s.url == s.localURL() {
		u.Host = name
	}
	return name, u.String()
}

func onLoopback(address string) bool {
	u, err := url.Parse(address)
	return err == nil && (u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback())
}

// join keeps the engine in its fleet, if it has one, until leave has handed its targets over.
func join(f *cluster.Fleet, e *engine.Engine) (leave func()) {
	if f == nil {
		return func() {}
	}
	ctx, cancel := context.WithCancel(context.Background())
	left := make(chan struct{})
	go func() {
		defer close(left)
		f.Run(ctx, e.Census)
	}()
	return func() {
		cancel()
		<-left
	}
}
