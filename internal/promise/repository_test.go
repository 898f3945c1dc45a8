package promise

import (
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const (
	module = "github.com/axle/axle"
	root   = "../.."
)

func must[V any](v V, err error) V {
	if err != nil {
		panic(err)
	}
	return v
}

// goTool runs the go command in dir, without the network, and returns its lines.
func goTool(t *testing.T, dir string, env []string, args ...string) []string {
	t.Helper()
	if _, err := exec.LookPath("go"); err != nil {
		t.Skip("the go command is not on PATH")
	}
	cmd := exec.Command("go", args...)
	cmd.Dir = dir
	cmd.Env = slices.Concat(cmd.Environ(), []string{"GOPROXY=off", "GOWORK=off", "GOFLAGS=" + os.Getenv("GOFLAGS") + " -buildvcs=false"}, env)
	var complaints strings.Builder
	cmd.Stderr = &complaints
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("go %s: %v\n%s", strings.Join(args, " "), err, &complaints)
	}
	return strings.FieldsFunc(string(output), func(r rune) bool { return r == '\n' })
}

// files lists the repository's files with an extension, by their path in it,
// apart from those in folders that the go command passes over.
func files(t *testing.T, extension string) []string {
	t.Helper()
	var found []string
	err := fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || path == ".":
			return err
		case entry.IsDir() && (strings.ContainsAny(entry.Name()[:1], "._") || entry.Name() == "testdata"):
			return fs.SkipDir
		case filepath.Ext(path) == extension:
			found = append(found, path)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return found
}

func read(path string) string {
	return strings.ReplaceAll(string(must(os.ReadFile(filepath.Join(root, path)))), "\r\n", "\n")
}

// library lists the packages that users can import.
func library(t *testing.T) []string {
	t.Helper()
	paths := goTool(t, root, nil, "list", "-find", "-f", `{{if and .GoFiles (ne .Name "main")}}{{.ImportPath}}{{end}}`, "./...")
	paths = slices.DeleteFunc(paths, isInternal)
	if !slices.Contains(paths, module) {
		t.Fatalf("the library's packages seem to be %v", paths)
	}
	return paths
}

func isInternal(path string) bool { return strings.Contains(path+"/", "/internal/") }

// compiled builds packages, and returns an importer of them.
func compiled(t *testing.T, paths []string) types.Importer {
	t.Helper()
	exports := map[string]string{}
	args := append([]string{"list", "-e", "-export", "-f", "{{.ImportPath}} {{.Export}}"}, paths...)
	for _, line := range goTool(t, root, nil, args...) {
		path, file, _ := strings.Cut(line, " ")
		exports[path] = file
	}
	return importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) {
		return os.Open(exports[path])
	})
}
