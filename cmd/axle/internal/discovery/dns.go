package discovery

import (
	"cmp"
	"context"
	"errors"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/axle/axle/cmd/axle/internal/setting"
)

// DNS is an item of dns_sd_configs.
type DNS struct {
	Names    []string      `yaml:"names"`
	Type     string        `yaml:"type"`
	Port     int           `yaml:"port,omitempty"`
	Interval time.Duration `yaml:"refresh_interval"`

	// Portless is set for a module whose targets have no port.
	Portless bool `yaml:"-"`

	block setting.Block // only until it is bound
}

// A record names a host, and if it is of type SRV a port.
type record struct {
	host string
	port int
}

var lookUps = map[string]func(context.Context, *net.Resolver, string) ([]record, error){
	"SRV": func(ctx context.Context, r *net.Resolver, name string) ([]record, error) {
		_, found, err := r.LookupSRV(ctx, "", "", name)
		return records(found, func(s *net.SRV) record { return record{s.Target, int(s.Port)} }), err
	},
	"A":    lookUpAddresses("ip4"),
	"AAAA": lookUpAddresses("ip6"),
	"MX": func(ctx context.Context, r *net.Resolver, name string) ([]record, error) {
		found, err := r.LookupMX(ctx, name)
		return records(found, func(mx *net.MX) record { return record{host: mx.Host} }), err
	},
	"NS": func(ctx context.Context, r *net.Resolver, name string) ([]record, error) {
		found, err := r.LookupNS(ctx, name)
		return records(found, func(ns *net.NS) record { return record{host: ns.Host} }), err
	},
}

func lookUpAddresses(network string) func(context.Context, *net.Resolver, string) ([]record, error) {
	return func(ctx context.Context, r *net.Resolver, name string) ([]record, error) {
		found, err := r.LookupIP(ctx, network, name)
		return records(found, func(ip net.IP) record { return record{host: ip.String()} }), err
	}
}

func records[T any](found []T, convert func(T) record) (list []record) {
	for _, item := range found {
		list = append(list, convert(item))
	}
	return list
}

// SetDefaults implements setting.Defaulter.
func (d *DNS) SetDefaults() { d.Type, d.Interval = "SRV", 30*time.Second }

// Verify implements setting.Verifier.
func (d *DNS) Verify(b setting.Block) {
	d.block, d.Type = b, strings.ToUpper(d.Type)
	if (len(d.Names) == 0 || slices.Contains(d.Names, "")) && !b.Faulty() {
		b.Errorf("names", `an item of dns_sd_configs needs "names", none of them empty`)
	}
	switch {
	case lookUps[d.Type] == nil:
		b.Errorf("type", "type must be SRV, A, AAAA, MX or NS")
	case d.Port < 0 || d.Port > 65535:
		b.Errorf("port", "port must be from 1 to 65535")
	case d.Port != 0 && d.Type == "SRV":
		b.Warnf("port", "port has no effect, since an SRV record has its own")
	}
	verifyInterval(b, d.Interval)
}

// Bind applies the rule that depends on the check's module.
func (d *DNS) Bind(portless bool) {
	b := d.block
	d.block, d.Portless = setting.Block{}, portless
	if d.Port == 0 && d.Type != "SRV" && !portless && !b.Faulty() {
		b.Errorf("port", `type %s needs "port"`, d.Type)
	}
}

// Origins returns a source for each name, so that one which fails costs only itself.
func (d *DNS) Origins(env Env) (origins []Origin) {
	for _, name := range d.Names {
		read := func(ctx context.Context) Update { return d.lookUp(ctx, env.Resolver, name) }
		shown := name + " " + d.Type
		origins = append(origins, Origin{Source: refresher{d.Interval, read}, Name: shown, Key: shown + " " + strconv.Itoa(d.Port)})
	}
	return origins
}

func (d *DNS) lookUp(ctx context.Context, resolver *net.Resolver, name string) Update {
	found, err := lookUps[d.Type](ctx, resolver, name)
	// That a name has no records is an answer, and no failure.
	if failure, ok := errors.AsType[*net.DNSError](err); err != nil && (!ok || !failure.IsNotFound) {
		return Update{Err: err}
	}
	var targets []Target
	group := new(Group)
	for _, r := range found {
		address := strings.TrimSuffix(r.host, ".")
		if address == "" {
			continue // says that there is no such service
		}
		if !d.Portless {
			address = net.JoinHostPort(address, strconv.Itoa(cmp.Or(r.port, d.Port)))
		}
		targets = append(targets, Target{Address: address, Group: group})
	}
	// Servers shuffle their answers, and that is no change.
	slices.SortFunc(targets, func(a, b Target) int { return strings.Compare(a.Address, b.Address) })
	return Update{Targets: targets}
}
