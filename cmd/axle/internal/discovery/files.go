package discovery

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/axle/axle/cmd/axle/internal/setting"
	"github.com/axle/axle/cmd/axle/internal/watch"
)

// watchPeriod is how often target files are looked at.
const watchPeriod = time.Second

// targetFiles is the Kind of the files in Prometheus's file_sd format. Each pattern is a source.
type targetFiles struct {
	patterns []string // as found from the working directory, once they are bound
	sources  []*pattern
}

func (f *targetFiles) Settings() any { return &f.patterns }

func (f *targetFiles) Bind(b setting.Block, key string, c *Check) {
	for i, name := range f.patterns {
		if _, err := filepath.Match(filepath.Base(name), ""); err != nil {
			b.Errorf(key, "%q is not a valid pattern of file names", name)
		}
		f.patterns[i] = b.Locate(name, func(path string) bool {
			paths, _ := expand(path) // a directory that cannot be read has no match
			return slices.ContainsFunc(paths, setting.Exists)
		})
		f.sources = append(f.sources, &pattern{check: c, text: f.patterns[i], namedIn: b.Source(), line: b.Line(key)})
	}
}

func (f *targetFiles) Load(l *Loading) {
	for _, p := range f.sources {
		p.load(l)
	}
}

func (f *targetFiles) Origins(Env) (origins []Origin) {
	for _, p := range f.sources {
		origins = append(origins, Origin{Source: p, Name: p.text, Key: "file " + p.text, Refresh: watchPeriod, Loaded: &p.last})
	}
	return origins
}

// A pattern is the source of the targets in the files that match it.
type pattern struct {
	check *Check
	text  string

	// Where the pattern is written.
	namedIn string
	line    int

	files []targetFile // that matched when the directory was last read, by path
	last  Update
}

// A targetFile is what is known of one file.
type targetFile struct {
	path    string
	seen    watch.Files
	targets []Target         // of the last good reading
	errors  setting.Problems // of the last reading
	unread  bool             // it could not be opened, which may pass without a change of the file
}

// load is the first reading. A mistake in a file is an error of the configuration.
func (p *pattern) load(l *Loading) {
	paths, err := expand(p.text)
	switch {
	case err != nil:
		l.Report.Warnf(p.namedIn, p.line, "cannot list the files that match %q: %v", p.text, err)
	case len(paths) == 0:
		l.Report.Warnf(p.namedIn, p.line, "no file matches %q", p.text)
	}
	for _, path := range paths {
		f := targetFile{path: path}
		f.seen.Changed(path)
		f.targets, _ = p.read(path, l)
		p.files = append(p.files, f)
	}
	p.last = p.update(err)
	l.keep(p.last.Targets)
}

// read returns the targets of a file, and whether its text could be read at all.
func (p *pattern) read(path string, l *Loading) (targets []Target, opened bool) {
	text, err := setting.ReadRegularFile(path)
	if err != nil {
		l.Report.Errorf(p.namedIn, p.line, "target file %q: %v", path, err)
		return nil, false
	}
	return parseTargetFile(p.check, l, path, text), true
}

// Watch implements Source. It delivers what has changed since the configuration was loaded.
func (p *pattern) Watch(ctx context.Context, deliver func(Update)) {
	own, warned := *p, ""
	for ticks := time.Tick(watchPeriod); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		u, changed := own.refresh()
		if !changed {
			continue
		}
		if text := u.Warnings.Error(); text == warned {
			u.Warnings = nil
		} else {
			warned = text
		}
		deliver(u)
	}
}

// refresh reads the files that have changed. A file that is broken keeps its last
// targets, and so do all files while their directory cannot be read.
func (p *pattern) refresh() (u Update, changed bool) {
	paths, err := expand(p.text)
	var warnings setting.Problems
	if err == nil {
		files := make([]targetFile, len(paths))
		for i, path := range paths {
			files[i] = p.known(path)
			if f := &files[i]; f.seen.Changed(path) || f.unread {
				warnings, changed = append(warnings, p.reread(f)...), changed || !f.unread
			}
		}
		changed = changed || len(files) != len(p.files)
		p.files = files
	}
	if !changed && fmt.Sprint(p.problem(err)) == fmt.Sprint(p.last.Err) {
		return Update{}, false
	}
	p.last = p.update(err)
	u = p.last
	u.Warnings = warnings
	return u, true
}

func (p *pattern) known(path string) targetFile {
	i, found := slices.BinarySearchFunc(p.files, path, func(f targetFile, path string) int { return cmp.Compare(f.path, path) })
	if !found {
		return targetFile{path: path, unread: true}
	}
	return p.files[i]
}

func (p *pattern) reread(f *targetFile) (warnings setting.Problems) {
	l := Loading{Report: new(setting.Report)}
	targets, opened := p.read(f.path, &l)
	f.errors, f.unread = l.Report.Errors(), !opened
	if f.errors != nil {
		return nil
	}
	f.targets = targets
	return l.Report.Warnings()
}

// update returns the targets of all files. listing is the error from reading the directory.
func (p *pattern) update(listing error) Update {
	u := Update{Err: p.problem(listing)}
	if listing != nil {
		return u
	}
	u.Partial = u.Err != nil
	for _, f := range p.files {
		if u.Targets == nil {
			u.Targets = slices.Clip(f.targets)
		} else if len(u.Targets) <= MaxTargets {
			u.Targets = append(u.Targets, f.targets...)
		}
	}
	return u
}

func (p *pattern) problem(listing error) error {
	if listing != nil {
		return fmt.Errorf("cannot list the files that match %q: %w", p.text, listing)
	}
	var problems setting.Problems
	for _, f := range p.files {
		problems = append(problems, f.errors...)
	}
	if problems == nil {
		return nil
	}
	return problems
}

// expand returns the files that match the last element of a path, sorted. A name
// without wildcards stands for itself, whether or not it exists.
func expand(pattern string) (paths []string, err error) {
	dir, base := filepath.Split(pattern)
	if !strings.ContainsAny(base, "*?[") {
		return []string{pattern}, nil
	}
	entries, err := os.ReadDir(filepath.Clean(dir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, e := range entries {
		hidden := strings.HasPrefix(e.Name(), ".") && !strings.HasPrefix(base, ".")
		if ok, _ := filepath.Match(base, e.Name()); ok && !hidden && !e.IsDir() {
			paths = append(paths, filepath.Join(dir, e.Name()))
		}
	}
	return paths, nil
}
