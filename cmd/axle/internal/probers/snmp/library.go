package snmp

import (
	_ "embed" // for the built-in modules
	"fmt"
	"maps"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/probers/snmp/mib"
	"github.com/axle/axle/cmd/axle/internal/setting"
)

// Options are the flags that concern SNMP.
type Options struct {
	Files           []string   // paths or patterns of snmp_exporter's files
	ExpandVariables bool       // in their users and passwords
	KeepCounters    bool       // do not take 64-bit counters modulo 2^53
	Source          netip.Addr // to send from; may be the zero Addr
}

// Paths returns the files that the patterns match now.
func (o Options) Paths() (paths []string) {
	for _, pattern := range o.Files {
		for _, path := range expand(pattern) {
			if !slices.Contains(paths, path) {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// expand leaves a plain name as it is, and a malformed pattern, so that reading it says what is wrong.
func expand(pattern string) []string {
	matches, err := filepath.Glob(pattern)
	if err != nil || !strings.ContainsAny(pattern, "*?[") {
		return []string{filepath.Clean(pattern)}
	}
	return matches
}

// A Library has modules and auths by name. It does not change, so any goroutine may use it.
type Library struct {
	options Options
	auths   map[string]*auth
	modules map[string]*module
}

// A module is one of a library's.
type module struct {
	mib.Module
	digest string
	labels []probe.Label // of the samples about the walk itself
}

//go:embed builtin.yml
var builtInText []byte

var builtIn = sync.OnceValue(func() *Library {
	var r setting.Report
	l := newLibrary(Options{})
	setting.Decode(&r, "built-in", builtInText, &file{into: l, origins: map[string]string{}}, "the file")
	if errs := r.Errors(); errs != nil {
		panic(errs)
	}
	return l
})

func newLibrary(o Options) *Library {
	return &Library{options: o, auths: map[string]*auth{}, modules: map[string]*module{}}
}

// Load reads the files, whose entries replace the built-in ones of the same name. Its error is a setting.Problems.
func Load(o Options) (_ *Library, warnings setting.Problems, _ error) {
	var r setting.Report
	for _, pattern := range o.Files {
		if len(expand(pattern)) == 0 {
			r.Warnf(pattern, 0, "no file matches this pattern of --snmp.config.file")
		}
	}
	l, origins := newLibrary(o), map[string]string{}
	for _, path := range o.Paths() {
		text, err := setting.ReadFile(path)
		if err != nil {
			r.Errorf(path, 0, "%v", err)
		} else if empty := setting.Decode(&r, path, text, &file{into: l, origins: origins}, "the file"); empty {
			r.Warnf(path, 0, "the file is empty")
		}
	}
	if errs := r.Errors(); errs != nil {
		return nil, nil, errs
	}
	return l, r.Warnings(), nil
}

// file is the top of one of snmp_exporter's files.
type file struct {
	Version int `yaml:"version"` // has no meaning

	into    *Library
	origins map[string]string // the file of each entry so far
}

func (*file) OtherKeys() []string { return []string{"auths", "modules"} }

func (f *file) Verify(b setting.Block) {
	auths, modules := b.Child("auths"), b.Child("modules")
	for _, name := range auths.Keys() {
		f.claim(auths, "auth", name)
		a := new(auth)
		auths.Decode(name, a)
		a.expand(auths.Child(name), f.into.options.ExpandVariables)
		f.into.auths[name] = a
	}
	for _, name := range modules.Keys() {
		f.claim(modules, "module", name)
		m := &module{labels: probe.Labels("module", name)}
		m.digest = modules.Digest(func() { modules.Decode(name, &m.Module) })
		f.into.modules[name] = m
	}
}

func (f *file) claim(b setting.Block, what, name string) {
	if first, taken := f.origins[what+name]; taken {
		b.Errorf(name, "%s %q is also in %s", what, name, first)
	}
	f.origins[what+name] = b.Source()
}

// find looks among a library's entries, and then among the built-in ones.
func find[T any](what, name string, own, builtIn map[string]*T) (*T, error) {
	if entry := own[name]; entry != nil {
		return entry, nil
	}
	if entry := builtIn[name]; entry != nil {
		return entry, nil
	}
	hint := "; without --snmp.config.file there is only " + strings.Join(slices.Sorted(maps.Keys(builtIn)), " and ")
	if len(own) > 0 {
		names := slices.AppendSeq(slices.Collect(maps.Keys(own)), maps.Keys(builtIn))
		slices.Sort(names)
		hint = setting.Suggest(name, slices.Compact(names))
	}
	return nil, fmt.Errorf("unknown SNMP %s %.60q%s", what, name, hint)
}

func (l *Library) auth(name string) (*auth, error) {
	return find("auth", name, l.auths, builtIn().auths)
}

func (l *Library) module(name string) (*module, error) {
	return find("module", name, l.modules, builtIn().modules)
}

// SecretAuths returns the names of the auths that /snmp sends only where --allow-targets says.
func (l *Library) SecretAuths() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(l.auths)), func(name string) bool { return !l.auths[name].isSecret() })
}

// New returns the settings of an snmp module, which may name what is in l.
func (l *Library) New() probe.Kind { return &settings{library: l} }

// New is Library.New with the built-in modules and auth alone.
func New() probe.Kind { return new(Library).New() }
