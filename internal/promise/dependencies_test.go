package promise

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"testing"
)

func TestOutsideModuleCompilesOnlyAxleAndSys(t *testing.T) {
	const sys = "golang.org/x/sys"
	program := "package user\n"
	for _, path := range library(t) {
		program += fmt.Sprintf("import _ %q\n", path)
	}
	ours := func(directive string) string {
		return regexp.MustCompile(`(?m)^\s*` + directive + ` \S+`).FindString(read("go.mod"))
	}
	dir := t.TempDir()
	for name, text := range map[string]string{
		"user.go": program,
		"go.sum":  read("go.sum"),
		"go.mod": fmt.Sprintf("module user\n%s\nrequire %s v0.0.0\nrequire %s\nreplace %[2]s => %[4]q\n",
			ours("go"), module, ours(sys), must(filepath.Abs(root))),
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}

	// The module requires nothing else, so any other import is an error here.
	for _, system := range []string{"linux", "darwin", "windows"} {
		env := []string{"GOOS=" + system, "GOARCH=amd64", "CGO_ENABLED=0"}
		for _, used := range goTool(t, dir, env, "list", "-deps", "-f", "{{with .Module}}{{.Path}}{{end}}", ".") {
			if used != "user" && used != module && used != sys {
				t.Errorf("on %s the library brings in %s", system, used)
			}
		}
	}
	goTool(t, dir, nil, "build", ".")
}
