package discovery

import (
	"cmp"
	"context"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/miekg/dns"

	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/setting"
)

// dnsConfigs is the Kind of dns_sd_configs. Each name is a source, so that one which fails costs only itself.
type dnsConfigs []*DNS

func (l *dnsConfigs) Settings() any { return l }

func (l *dnsConfigs) Bind(_ setting.Block, _ string, c *Check) {
	for _, d := range *l {
		b := d.block
		d.block, d.portless = nil, c.Portless
		if b != nil && d.Port == 0 && d.Type != "SRV" && !d.portless && !b.Faulty() {
			b.Errorf("port", `type %s needs "port"`, d.Type)
		}
	}
}

func (l *dnsConfigs) Origins(env Env) (origins []Origin) {
	for _, d := range *l {
		for _, name := range d.Names {
			read := func(ctx context.Context) Update { return d.lookUp(ctx, env, name) }
			shown := name + " " + d.Type
			origins = append(origins, Origin{
				Source: refresher{d.Interval, read}, Name: shown, Key: shown + " " + strconv.Itoa(d.Port), Refresh: d.Interval,
				Meta: probe.Labels("__meta_dns_name", name),
			})
		}
	}
	return origins
}

// DNS is an item of dns_sd_configs.
type DNS struct {
	Names    []string      `yaml:"names"`
	Type     string        `yaml:"type"`
	Port     int           `yaml:"port,omitempty"`
	Interval time.Duration `yaml:"refresh_interval"`

	portless bool           // for a module whose targets have no port
	block    *setting.Block // only until it is bound
}

var recordTypes = map[string]uint16{"SRV": dns.TypeSRV, "A": dns.TypeA, "AAAA": dns.TypeAAAA, "MX": dns.TypeMX, "NS": dns.TypeNS}

// SetDefaults implements setting.Defaulter.
func (d *DNS) SetDefaults() { d.Type, d.Interval = "SRV", 30*time.Second }

// Verify implements setting.Verifier.
func (d *DNS) Verify(b setting.Block) {
	d.block, d.Type = &b, strings.ToUpper(d.Type)
	if (len(d.Names) == 0 || slices.Contains(d.Names, "")) && !b.Faulty() {
		b.Errorf("names", `an item of dns_sd_configs needs "names", none of them empty`)
	}
	switch {
	case recordTypes[d.Type] == 0:
		b.Errorf("type", "type must be SRV, A, AAAA, MX or NS")
	case d.Port < 0 || d.Port > 65535:
		b.Errorf("port", "port must be from 1 to 65535")
	case d.Port != 0 && d.Type == "SRV":
		b.Warnf("port", "port has no effect, since an SRV record has its own")
	}
	verifyInterval(b, d.Interval)
}

func (d *DNS) lookUp(ctx context.Context, env Env, name string) Update {
	records, err := env.lookUp(ctx, name, recordTypes[d.Type])
	if err != nil {
		return Update{Err: err}
	}
	var targets []Target
	for _, r := range records {
		host, port, meta := readRecord(r)
		host = strings.TrimSuffix(host, ".")
		if host == "" {
			continue // a target of "." says that there is no such service
		}
		if !d.portless {
			host = net.JoinHostPort(host, cmp.Or(port, strconv.Itoa(d.Port)))
		}
		targets = append(targets, Target{Address: host, Group: &Group{Labels: meta}})
	}
	// Servers shuffle their answers, and that is no change.
	slices.SortFunc(targets, func(a, b Target) int {
		return cmp.Or(strings.Compare(a.Address, b.Address),
			slices.CompareFunc(a.Labels, b.Labels, func(x, y probe.Label) int { return strings.Compare(x.Value, y.Value) }))
	})
	return Update{Targets: targets}
}

// readRecord returns the host that a record names, its port if it has one, and its labels for relabelling.
func readRecord(record dns.RR) (host, port string, meta []probe.Label) {
	if record.Header().Rdlength == 0 {
		return "", "", nil
	}
	switch r := record.(type) {
	case *dns.SRV:
		port = strconv.Itoa(int(r.Port))
		return r.Target, port, probe.Labels("__meta_dns_srv_record_port", port, "__meta_dns_srv_record_target", r.Target)
	case *dns.MX:
		return r.Mx, "", probe.Labels("__meta_dns_mx_record_target", r.Mx)
	case *dns.NS:
		return r.Ns, "", probe.Labels("__meta_dns_ns_record_target", r.Ns)
	case *dns.A:
		return r.A.String(), "", nil
	case *dns.AAAA:
		return r.AAAA.String(), "", nil
	}
	return "", "", nil
}
