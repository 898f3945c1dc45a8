package discovery

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/setting"
	"github.com/axle/axle/cmd/axle/internal/watch"
)

// watchPeriod is how often target files are looked at.
const watchPeriod = time.Second

// Files is the source of the targets that a check lists, and of those in its target files.
type Files struct {
	Check    string
	Kind     probe.Kind
	Labels   map[string]string // the check's
	Reserved []string          // names of labels that axle sets
	Listed   setting.Addresses
	Patterns []string // of target files, as found from the working folder

	// Where the check and its target_files are written.
	File            string
	Line, FilesLine int

	seen watch.Files // at the last Read
}

// Read returns the targets, and stops one past the limit. No address is there twice. It blocks.
func (f *Files) Read(r *setting.Report) []Target {
	f.seen.Changed(f.Paths()...)
	s := targetSet{check: f, report: r, seen: make(map[string]struct{}, len(f.Listed))}
	s.add(f.File, f.Listed, probe.SortedLabels(f.Labels))
	for _, pattern := range f.Patterns {
		paths := Expand(pattern)
		if len(paths) == 0 {
			r.Warnf(f.File, f.FilesLine, "no file matches %q", pattern)
		}
		for _, path := range paths {
			if len(s.targets) > MaxTargets {
				return s.targets
			}
			if text, err := setting.ReadRegularFile(path); err != nil {
				r.Errorf(f.File, f.FilesLine, "target file %q: %v", path, err)
			} else {
				s.addFile(path, text)
			}
		}
	}
	return s.targets
}

// Count reports whether total, which includes these targets, is within the limit.
func (f *Files) Count(r *setting.Report, total int) bool {
	if total > MaxTargets {
		r.Errorf(f.File, f.Line, "with check %q there are more than %d targets, which is the limit", f.Check, MaxTargets)
	}
	return total <= MaxTargets
}

// Watch implements Source. It delivers what has changed since Read.
func (f *Files) Watch(ctx context.Context, deliver func(Update)) {
	own, warned := *f, ""
	for ticks := time.Tick(watchPeriod); len(f.Patterns) > 0; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		if !own.seen.Changed(own.Paths()...) {
			continue
		}
		var r setting.Report
		u := Update{Targets: own.Read(&r)}
		if own.Count(&r, len(u.Targets)); r.Errors() != nil {
			u = Update{Err: r.Errors()}
		} else if warnings := r.Warnings(); warnings.Error() != warned {
			u.Warnings, warned = warnings, warnings.Error()
		}
		deliver(u)
	}
}

// Paths returns the files that the patterns name now.
func (f *Files) Paths() (paths []string) {
	for _, pattern := range f.Patterns {
		paths = append(paths, Expand(pattern)...)
	}
	return paths
}

// Expand matches the last element of a path, as Prometheus does. A name
// without wildcards stands for itself, whether or not it exists.
func Expand(pattern string) []string {
	dir, base := filepath.Split(pattern)
	if !strings.ContainsAny(base, "*?[") {
		return []string{pattern}
	}
	var paths []string
	entries, _ := os.ReadDir(filepath.Clean(dir)) // an unreadable folder holds no match, which gets a warning
	for _, e := range entries {
		hidden := strings.HasPrefix(e.Name(), ".") && !strings.HasPrefix(base, ".")
		if ok, _ := filepath.Match(base, e.Name()); ok && !hidden && !e.IsDir() {
			paths = append(paths, filepath.Join(dir, e.Name()))
		}
	}
	return paths
}

// targetSet gathers the targets of one check.
type targetSet struct {
	check   *Files
	report  *setting.Report
	seen    map[string]struct{}
	targets []Target
}

func (s *targetSet) add(file string, list setting.Addresses, labels []probe.Label) {
	group := &Group{Labels: labels}
	s.targets = slices.Grow(s.targets, min(len(list), MaxTargets))
	for _, a := range list {
		if len(s.targets) > MaxTargets {
			return
		}
		shown := setting.DisplayAddress(a.Text)
		if _, twice := s.seen[shown]; twice {
			s.report.Warnf(file, a.Line, "check %q already has target %q; the first one counts", s.check.Check, shown)
			continue
		}
		// A bad target costs only its own probes.
		if _, _, err := s.check.Kind.Endpoint(a.Text); err != nil {
			s.report.Warnf(file, a.Line, "target %q: %v; its probes will fail", shown, err)
		}
		s.seen[shown] = struct{}{}
		s.targets = append(s.targets, Target{Address: a.Text, Group: group})
	}
}

// targetFile is read as leniently as Prometheus reads it.
type targetFile []targetGroup

func (targetFile) LooseJSON() {}

// targetGroup is an item of a file in Prometheus's file_sd format.
type targetGroup struct {
	Targets setting.Addresses `yaml:"targets"`
	Labels  map[string]string `yaml:"labels"`

	labels setting.Block
}

func (g *targetGroup) Verify(b setting.Block) { g.labels = b.Child("labels") }

func (s *targetSet) addFile(path string, text []byte) {
	var groups targetFile
	if empty := setting.Decode(s.report, path, text, &groups, "a target file"); empty {
		s.report.Warnf(path, 0, "the file is empty, so it gives no targets")
	}
	own, warned := s.check.Reserved, map[string]bool{}
	for _, g := range groups {
		s.add(path, g.Targets, s.labelsOf(g, own, warned))
	}
}

// labelsOf lays a group's labels over the check's. The file may be written for
// Prometheus too, so a label that axle cannot use is no error.
func (s *targetSet) labelsOf(g targetGroup, own []string, warned map[string]bool) []probe.Label {
	labels := make(map[string]string, len(g.Labels))
	maps.Copy(labels, s.check.Labels)
	for _, name := range slices.Sorted(maps.Keys(g.Labels)) {
		kept, fault := unreserved(name, own), probe.LabelNameFault(name)
		if fault == "" {
			labels[kept] = g.Labels[name]
		}
		switch {
		case warned[name]:
		case fault != "":
			g.labels.Warnf(name, "label %q is left out: it %s", name, fault)
		case kept != name:
			g.labels.Warnf(name, "label %q is one that axle sets, so it becomes %q", name, kept)
		}
		warned[name] = true
	}
	return probe.SortedLabels(labels)
}
