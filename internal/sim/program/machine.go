package program

import (
	"fmt"
	"reflect"
	"runtime"
	"strings"

	"golang.org/x/sys/cpu"
)

// Machine describes what a seed needs in order to replay elsewhere. Go's runtime and
// libraries choose their code by the processor's features.
func Machine(e *Executable) string {
	features := reflect.ValueOf(cpu.X86)
	if runtime.GOARCH == "arm64" {
		features = reflect.ValueOf(cpu.ARM64)
	}
	var present []string
	for field, value := range features.Fields() {
		if name, ok := strings.CutPrefix(field.Name, "Has"); ok && value.Bool() {
			present = append(present, strings.ToLower(name))
		}
	}
	return fmt.Sprintf("%s on %s, with %s", e.GoVersion, runtime.GOARCH, strings.Join(present, " "))
}
