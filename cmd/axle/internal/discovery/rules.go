package discovery

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/model/relabel"

	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/setting"
)

const (
	// longestAddress is more than servers take as a URL.
	longestAddress = 8 << 10

	// longestParam is more than a host's name and a port.
	longestParam = 300

	// mostSourceLabels bounds the labels that a source gives one target, since each rule may visit all.
	mostSourceLabels = 1000
)

// The labels that say what to probe, as in Prometheus's requests to an exporter.
const (
	addressLabel  = "__address__"
	targetLabel   = "__param_target"
	hostnameLabel = "__param_hostname"
	moduleLabel   = "__param_module"
	authLabel     = "__param_auth"
)

var (
	errNoAddress  = errors.New("its address is empty")
	errLong       = fmt.Errorf("its address is longer than %d bytes, or a parameter than %d", longestAddress, longestParam)
	errManyLabels = fmt.Errorf("it has more than %d labels", mostSourceLabels)
)

// Rules turn what a source says into the targets of a check.
type Rules struct {
	Labels   map[string]string // the check's
	Reserved []string          // names of labels that axle sets
	Defaults Params            // the check's own module and hostname
	Relabel  []*Rule
	Judge    Judge
}

// A Judge knows what the modules of a check may do. It is given targets that have been relabelled.
type Judge interface {
	// Refusal says why the target may not be probed, or is empty. A trusted target is from a Local source.
	Refusal(t Target, trusted bool) string

	// AddressFault returns why every probe of a target that is not refused would fail, or nil.
	AddressFault(t Target) error
}

// Dropped tells of the targets that make no sense. Those that a relabelling rule drops do not count.
type Dropped struct {
	Count int
	First string // names one, and why
}

// A List is the targets of a source, after the rules.
type List struct {
	Targets  []Target
	Dropped  Dropped
	Warnings []string // about labels that were left out or renamed
}

// Apply returns the targets of a source that is not trusted. Those that may not be probed are kept, with their Refusal.
func (r *Rules) Apply(found []Target, meta []probe.Label) List {
	a := r.newApplication(meta, false)
	list := List{Targets: make([]Target, 0, len(found))}
	for _, raw := range found {
		t, keep, err := a.apply(raw)
		if keep {
			list.Targets = append(list.Targets, t)
		} else if err != nil {
			list.Dropped.add(raw, err)
		}
	}
	if slices.Equal(list.Targets, found) {
		list.Targets = found // so that the list is kept once
	}
	list.Warnings = a.takeWarnings()
	return list
}

func (d *Dropped) add(t Target, why error) {
	d.Count++
	if d.Count == 1 {
		d.First = fmt.Sprintf("target %.200q: %v", setting.DisplayAddress(t.Address), why)
	}
}

// groupOf returns a group as a source gives it. It keeps an empty value, which removes the check's label.
func groupOf(values map[string]string) *Group {
	g := new(Group)
	for _, name := range slices.Sorted(maps.Keys(values)) {
		g.Labels = append(g.Labels, probe.Label{Name: name, Value: values[name]})
	}
	return g
}

// An application applies the rules to the targets of one list.
type application struct {
	*Rules
	meta    []probe.Label
	trusted bool

	configs []*relabel.Config
	builder *labels.Builder
	labeler labeler

	// Without relabelling rules, all targets of a source's group have one outcome.
	outcomes recent[*Group, outcome]
}

// An outcome is what relabelling makes of a target.
type outcome struct {
	address string // empty: the target's own
	group   *Group // nil: a rule drops the target
	err     error
}

func (r *Rules) newApplication(meta []probe.Label, trusted bool) *application {
	a := &application{
		Rules: r, meta: meta, trusted: trusted, builder: labels.NewBuilder(labels.EmptyLabels()),
		labeler: newLabeler(r, trusted && len(r.Relabel) == 0), outcomes: recent[*Group, outcome]{},
	}
	for _, rule := range r.Relabel {
		a.configs = append(a.configs, &rule.config)
	}
	return a
}

// apply returns what becomes of a target. If that is nothing and no rule drops it, err says why.
func (a *application) apply(raw Target) (t Target, keep bool, err error) {
	o, known := a.outcomes[raw.Group]
	if !known {
		o = a.relabel(raw)
	}
	if !known && len(a.configs) == 0 {
		a.outcomes.put(raw.Group, o)
	}
	t = Target{cmp.Or(o.address, raw.Address), o.group}
	switch {
	case o.group == nil:
		return t, false, o.err
	case t.Address == "":
		return t, false, errNoAddress
	case len(t.Address) > longestAddress && !a.trusted:
		return t, false, errLong
	}
	if refusal := a.Judge.Refusal(t, a.trusted); refusal != "" {
		t.Group = &Group{Params: t.Params, Labels: t.Labels, Refusal: refusal}
	}
	return t, true, nil
}

func (a *application) relabel(raw Target) outcome {
	if len(raw.Labels) > mostSourceLabels {
		return outcome{err: errManyLabels}
	}
	b := a.labelsOf(raw)
	if !relabel.ProcessBuilder(b, a.configs...) {
		return outcome{}
	}
	address := strings.TrimSpace(b.Get(targetLabel))
	if len(a.configs) > 0 {
		address = cmp.Or(address, strings.TrimSpace(b.Get(addressLabel)))
		if address == "" {
			return outcome{err: errNoAddress}
		}
	}
	params := Params{
		Hostname: unlessDefault(b.Get(hostnameLabel), a.Defaults.Hostname),
		Module:   unlessDefault(b.Get(moduleLabel), a.Defaults.Module),
		Auth:     b.Get(authLabel),
	}
	if max(len(params.Hostname), len(params.Module), len(params.Auth)) > longestParam {
		return outcome{err: errLong}
	}
	group := a.labeler.group(b, params)
	if group.equal(raw.Group) {
		group = raw.Group
	}
	return outcome{address: address, group: group}
}

// labelsOf returns the labels that the first rule sees. Of two with one name, the later counts.
func (a *application) labelsOf(raw Target) *labels.Builder {
	b := a.builder
	b.Reset(labels.EmptyLabels())
	b.Set(hostnameLabel, a.Defaults.Hostname).Set(moduleLabel, a.Defaults.Module)
	for _, list := range [][]probe.Label{a.labeler.own, raw.Labels, a.meta} {
		for _, l := range list {
			b.Set(l.Name, l.Value)
		}
	}
	return b.Set(addressLabel, raw.Address)
}

func unlessDefault(value, byDefault string) string {
	if value == byDefault {
		return ""
	}
	return strings.ToValidUTF8(value, "\uFFFD")
}

// takeWarnings returns the warnings about labels since its last call.
func (a *application) takeWarnings() (warnings []string) {
	warnings, a.labeler.warnings = a.labeler.warnings, nil
	return warnings
}
