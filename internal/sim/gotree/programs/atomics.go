package programs

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/axle/axle/internal/sim/gotree"
)

// atomics make the operations of sync/atomic points of preemption, and with them
// the locks of package sync.
//
// Each operation is renamed, wherever it is declared or defined, and a function that
// passes a point takes its name. The compiler replaces a call by that name with an
// instruction, whatever the body says. CompilerFlags stop that outside the standard
// library; inside it, the types of sync/atomic and sync.Mutex call a second name.
var atomics = []gotree.Edit{
	gotree.Rewrite("sync/atomic/doc.go", wrapAtomics),
	renameAtomics("sync/atomic/doc.go", "//go:linknamestd ").Only("go1.27"),
	gotree.Rewrite("sync/atomic/doc_64.go", wrapAtomics),
	gotree.Rewrite("sync/atomic/type.go", callSecondNames),
	gotree.Rewrite("sync/atomic/value.go", callSecondNames),
	gotree.Rewrite("internal/sync/mutex.go", callSecondNames),
	// Other packages inline this one, so it needs a body.
	gotree.Replace("crypto/internal/constanttime/constant_time.go", `panic("unreachable; must be intrinsicified")`, "if b { return 1 }; return 0"),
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
		wrapper := fmt.Sprintf("(%s)%s { axlePoint(); %s }", parameters, result, call)
		return fmt.Sprintf("func real%[1]s(%[2]s)%[3]s; func %[1]s%[4]s; func Axle%[1]s%[4]s", name, parameters, result, wrapper)
	})
}

var atomicCall = regexp.MustCompile(`\b(Load|Store|Swap|CompareAndSwap|Add|And|Or)(Int32|Int64|Uint32|Uint64|Uintptr|Pointer)\(`)

func callSecondNames(text string) string { return atomicCall.ReplaceAllString(text, "Axle$0") }

// CompilerFlags returns the values of -gcflags that the overlay needs, merged with
// the user's: of those that match a package, go heeds only the last.
func CompilerFlags(users []string) (merged []string) {
	const noIntrinsics = " -d=ssa/intrinsics/off"
	for _, value := range append([]string{"all="}, users...) {
		switch pattern, flags, _ := strings.Cut(value, "="); pattern {
		case "all":
			merged = append(merged, value+noIntrinsics, "std="+flags)
		case "std", "runtime":
			merged = append(merged, value)
		default:
			merged = append(merged, strings.TrimSpace(value+noIntrinsics))
		}
	}
	return merged
}
