//go:build linux && (amd64 || arm64)

package program

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/axle/axle/internal/sim/gotree"
	"github.com/axle/axle/internal/sim/gotree/programs"
)

// Build compiles a main package with the overlay. The flags are those of go build,
// which runs in dir.
func Build(pkg, dir string, flags []string) (*Executable, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	tree, err := gotree.Find("-C", dir)
	if err != nil {
		return nil, err
	}
	b := builder{tree: tree, pkg: pkg, dir: dir, flags: slices.Clone(flags)}
	if err := b.chooseMode(); err != nil {
		return nil, err
	}
	name, err := b.inspect()
	if err != nil {
		return nil, err
	}
	path, err := b.compile()
	if err != nil {
		return nil, err
	}
	return &Executable{Path: path, Name: name, Dir: dir, GOROOT: tree.Root, GoVersion: tree.Version, Race: b.race}, nil
}

type builder struct {
	tree     gotree.Tree
	pkg, dir string
	flags    []string
	race     bool
}

// command runs go with the user's flags. The ones before them keep paths and the
// state of the repository out of the program, so that it is the same everywhere.
func (b *builder) command(verb string, args ...string) *exec.Cmd {
	cmd := b.tree.Command(slices.Concat([]string{verb, "-trimpath", "-buildvcs=false"}, b.flags, args, []string{b.pkg})...)
	cgo := "CGO_ENABLED=0"
	if b.race {
		cgo = "CGO_ENABLED=1" // The race detector needs it.
	}
	cmd.Dir, cmd.Env = b.dir, append(cmd.Env, cgo, "GOOS=", "GOARCH=", "PWD="+b.dir)
	return cmd
}

func run(cmd *exec.Cmd) (string, error) {
	var complaint strings.Builder
	cmd.Stderr = &complaint
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("go %s: %w\n%s", cmd.Args[1], err, strings.TrimSpace(complaint.String()))
	}
	return string(out), nil
}

// chooseMode finds out whether -race is among the flags, which $GOFLAGS adds to. If
// so, it adds the tags that keep the standard library from calling C.
func (b *builder) chooseMode() error {
	cmd := b.tree.Command(slices.Concat([]string{"list", "-e", "-find"}, b.flags, []string{"-f", "{{context.InstallSuffix}} {{join context.BuildTags \",\"}}", "unsafe"})...)
	cmd.Dir, cmd.Env = b.dir, append(cmd.Env, "CGO_ENABLED=1")
	out, err := run(cmd)
	if err != nil {
		return err
	}
	suffix, tags, _ := strings.Cut(strings.TrimSuffix(out, "\n"), " ")
	b.race = strings.HasSuffix(suffix, "race")
	if b.race {
		b.flags = append(b.flags, "-tags="+strings.TrimPrefix(tags+",netgo,osusergo", ","))
	}
	return nil
}

// inspect checks that the package is a program without cgo, and returns its name.
func (b *builder) inspect() (string, error) {
	const format = `{{if not .DepOnly}}root {{.Name}} {{.ImportPath}}{{"\n"}}{{end}}{{if and .CgoFiles (not .Standard)}}cgo {{.Name}} {{.ImportPath}}{{end}}`
	scope := "-find" // Without -race, go leaves cgo's files out, and the build fails if it needs them.
	if b.race {
		scope = "-deps"
	}
	out, err := run(b.command("list", scope, "-f", format))
	if err != nil {
		return "", b.explain(err)
	}
	var roots []string
	for line := range strings.Lines(out) {
		switch fields := strings.Fields(line); {
		case len(fields) != 3:
		case fields[0] == "cgo":
			return "", fmt.Errorf("%s: %w", fields[2], errCgo)
		case fields[1] != "main":
			return "", fmt.Errorf("%s is package %s, not a main package", fields[2], fields[1])
		default:
			roots = append(roots, fields[2])
		}
	}
	if len(roots) != 1 {
		return "", fmt.Errorf("it names %d packages, and must name one", len(roots))
	}
	return commandName(roots[0]), nil
}

var errCgo = errors.New("it uses cgo, which a simulated program cannot")

// explain adds to a failure the packages that lost files for lack of cgo, if any did.
func (b *builder) explain(failure error) error {
	cmd := b.command("list", "-e", "-deps", "-f", "{{if and .CgoFiles (not .Standard)}}{{.ImportPath}}{{end}}")
	cmd.Env = append(cmd.Env, "CGO_ENABLED=1")
	out, _ := run(cmd) // The first failure says enough.
	if users := strings.Fields(out); len(users) > 0 {
		return fmt.Errorf("%w\n%s: %w", failure, strings.Join(users, ", "), errCgo)
	}
	return failure
}

// commandName is what go install would call the program.
func commandName(importPath string) string {
	return filepath.Base(majorVersion.ReplaceAllString(importPath, ""))
}

var majorVersion = regexp.MustCompile(`/v\d+$`)

// compile builds into a directory that stays, so that go links only what has changed.
func (b *builder) compile() (string, error) {
	settings, err := run(b.tree.Command("env", "GOCACHE", "GOFLAGS"))
	if err != nil {
		return "", err
	}
	cache, goflags, _ := strings.Cut(settings, "\n")
	directory, err := lockDirectory(cache, fmt.Sprintf("%q", []any{b.dir, b.pkg, b.flags, b.tree}))
	if err != nil {
		return "", fmt.Errorf("making a directory for it: %w", err)
	}
	defer directory.Close()
	overlay, err := programs.Overlay().Write(b.tree, directory.Name())
	if err != nil {
		return "", err
	}
	output := filepath.Join(directory.Name(), "program")
	args := []string{"-overlay", overlay, "-o", output}
	for _, value := range programs.CompilerFlags(compilerFlags(goflags, b.flags)) {
		args = append(args, "-gcflags="+value)
	}
	if _, err := run(b.command("build", args...)); err != nil {
		return "", b.explain(err)
	}
	return keepVersion(output)
}

// word is one of $GOFLAGS, which may be quoted.
var word = regexp.MustCompile(`'[^']*'|"[^"]*"|\S+`)

// compilerFlags returns the values that the user has given to -gcflags, in order.
func compilerFlags(goflags string, flags []string) (values []string) {
	var all []string
	for _, w := range word.FindAllString(goflags, -1) {
		if w[0] == '\'' || w[0] == '"' {
			w = strings.Trim(w, w[:1])
		}
		all = append(all, w)
	}
	all = append(all, flags...)
	for i, flag := range all {
		switch name, value, hasValue := strings.Cut(flag, "="); {
		case name != "-gcflags" && name != "--gcflags":
		case hasValue:
			values = append(values, value)
		case i+1 < len(all):
			values = append(values, all[i+1])
		}
	}
	return values
}
