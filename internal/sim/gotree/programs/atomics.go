package programs

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/axle/axle/internal/sim/gotree"
)

// atomics make every operation of sync/atomic a point of preemption, and with them
// the locks of package sync.
//
// The compiler replaces a call of one of these functions by an instruction,
// whatever the function's body says. So each is renamed, wherever it is declared or
// defined, and a variable takes its name.
var atomics = []gotree.Edit{
	gotree.Rewrite("sync/atomic/doc.go", wrapAtomics),
	gotree.Rewrite("sync/atomic/doc_64.go", wrapAtomics),
	renameAtomics("sync/atomic/asm.s", "TEXT ·"),
	renameAtomics("runtime/atomic_pointer.go", " sync/atomic."),
	renameAtomics("runtime/race.go", " sync/atomic."),
	renameAtomics("runtime/race_amd64.s", "sync∕atomic·"),
	renameAtomics("runtime/race_arm64.s", "sync∕atomic·"),
}

func renameAtomics(file, prefix string) gotree.Edit {
	return gotree.Rewrite(file, strings.NewReplacer(prefix, prefix+"real").Replace)
}

var declaration = regexp.MustCompile(`(?m)^func (\w+)\((.*?)\)(.*)$`)

func wrapAtomics(text string) string {
	return declaration.ReplaceAllStringFunc(text, func(line string) string {
		parts := declaration.FindStringSubmatch(line)
		name, parameters, result := parts[1], parts[2], parts[3]
		var arguments []string
		for parameter := range strings.SplitSeq(parameters, ",") {
			arguments = append(arguments, strings.Fields(parameter)[0])
		}
		call := fmt.Sprintf("real%s(%s)", name, strings.Join(arguments, ", "))
		if result != "" {
			call = "return " + call
		}
		return fmt.Sprintf("func real%[1]s(%[2]s)%[3]s; func axle%[1]s(%[2]s)%[3]s { axlePoint(); %[4]s }; var %[1]s = axle%[1]s",
			name, parameters, result, call)
	})
}
