package program

import (
	"debug/buildinfo"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// DelveScript returns the commands that tell Delve where the source is, which
// -trimpath has left out of the executable.
func (e *Executable) DelveScript() (string, error) {
	info, err := buildinfo.ReadFile(e.Path)
	if err != nil {
		return "", err
	}
	const format = `{{if .Dir}}{{.Path}}{{with .Version}}@{{.}}{{end}} {{.Dir}}{{end}}`
	args := []string{"list", "-m", "-e", "-f", format, info.Main.Path}
	for _, m := range info.Deps {
		args = append(args, m.Path)
	}
	cmd := exec.Command("go", slices.DeleteFunc(args, func(path string) bool { return path == "" })...)
	cmd.Dir = e.Dir
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("go list -m: %w", err)
	}
	var script strings.Builder
	// The first rule that fits wins, so a module comes before the modules around it.
	for _, line := range slices.Backward(slices.Compact(slices.Sorted(strings.Lines(string(out))))) {
		if name, directory, ok := strings.Cut(strings.TrimSpace(line), " "); ok {
			fmt.Fprintf(&script, "config substitute-path %q %q\n", name, directory)
		}
	}
	fmt.Fprintf(&script, "config substitute-path \"\" %q\n", filepath.Join(e.GOROOT, "src"))
	return script.String(), nil
}
