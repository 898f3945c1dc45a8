package main

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// The files that the overlay adds to the standard library.
var (
	//go:embed runtime.go.txt
	runtimeFile string
	//go:embed testing.go.txt
	testingFile string
	//go:embed maps.go.txt
	mapsFile string
)

// An edit replaces text that must stand exactly once in a file under src. They
// move no code to another line, so that stack traces still match the tree.
type edit struct{ file, old, new string }

func after(file, old, added string) edit  { return edit{file, old, old + added} }
func before(file, old, added string) edit { return edit{file, old, added + old} }

const (
	lockHook    = " runtime.AxleSwitch(sys.GetCallerPC());"
	lockImports = ` "internal/runtime/sys"; "runtime";`
)

var edits = []edit{
	// One goroutine of the bubble runs at a time.
	after("runtime/proc.go", "func runqput(pp *p, gp *g, next bool) {", " if axleHoldBack(gp) { return }"),
	before("runtime/proc.go", "gp, inheritTime, tryWakeP := findRunnable()", "axlePassToken(pp); "),
	after("runtime/proc.go", "func Gosched() {", " if axleGosched(sys.GetCallerPC()) { return }"),
	before("runtime/coro.go", "gogo(&gnext.sched)", "axleHandOver(gp, gnext); "),

	// Goroutines may also switch at a lock.
	after("sync/mutex.go", "import (", lockImports),
	after("sync/mutex.go", "func (m *Mutex) Lock() {", lockHook),
	after("sync/rwmutex.go", "import (", lockImports),
	after("sync/rwmutex.go", "func (rw *RWMutex) Lock() {", lockHook),
	after("sync/rwmutex.go", "func (rw *RWMutex) RLock() {", lockHook),
	after("sync/once.go", "import (", ` "runtime";`),
	after("sync/once.go", "func (o *Once) doSlow(f func()) {", " defer runtime.AxleLeaveOnce(runtime.AxleEnterOnce());"),

	// A mutex decides by virtual time whether its waiters starve.
	after("runtime/sema.go", "func internal_sync_nanotime() int64 {", " if axleInside() { return axle.bubble.now }"),

	// Chance comes from the seed.
	{"runtime/select.go", "cheaprandn(uint32(norder + 1))", "axleSelect(uint32(norder + 1))"},
	{"runtime/time.go", "t.rand = cheaprand()", "t.rand = axleTimerRank()"},
	{"math/rand/rand.go", "runtime_rand runtime.rand\n", "runtime_rand runtime.axleRand\n"},
	{"math/rand/v2/rand.go", "runtime_rand runtime.rand\n", "runtime_rand runtime.axleRand\n"},
	{"net/dnsclient.go", "runtime_rand runtime.rand\n", "runtime_rand runtime.axleRand\n"},
	{"os/tempfile.go", "runtime_rand runtime.rand\n", "runtime_rand runtime.axleRealRand\n"},

	// Hashes are the same in every process, also in maps that were made before
	// the run. Where an iteration starts still depends on the seed.
	{"runtime/alg.go", "\thashkey[i] = uintptr(bootstrapRand())", "\thashkey[i] = uintptr(axleMix(uint64(i + 1)))"},
	{"runtime/alg.go", "\tkey[i] = bootstrapRand()", "\tkey[i] = axleMix(uint64(i + 1))"},
	after("runtime/rand.go", "func rand() uint64 {", " if axleInside() { return axleHashSeed }"),
	{"runtime/rand.go", "func maps_rand() uint64 {\n\treturn rand()", "func maps_rand() uint64 {\n\treturn axleHashSeed"},
	{"internal/sync/hashtriemap.go", "uintptr(runtime_rand())", "1"},
	{"internal/runtime/maps/table.go", "it.entryOffset = rand()", "it.entryOffset = axleOffset()"},
	{"internal/runtime/maps/table.go", "it.dirOffset = rand()", "it.dirOffset = axleOffset()"},

	// What a pool holds depends neither on the collector nor on the race detector.
	{"runtime/mgc.go", "if poolcleanup != nil {", "if poolcleanup != nil && axle.bubble == nil {"},
	{"sync/pool.go", "runtime_randn(4) == 0", "!runtime.AxleInside() && runtime_randn(4) == 0"},

	// A panic that ends the program still tells the seed.
	after("runtime/panic.go", "\t\t\tprintpanics(msgs)", "; print(axle.lastWords)"),
	before("runtime/panic.go", "fatalthrow(throwTypeUser)", "print(axle.lastWords); "),
}

// writeOverlay writes the edited files into a folder, and returns the path of
// the list that go's flag -overlay takes.
func writeOverlay(root, folder string) (string, error) {
	src := filepath.Join(root, "src")
	texts, err := edited(src, edits)
	if err != nil {
		return "", err
	}
	texts["runtime/axle.go"], texts["testing/axle.go"], texts["internal/runtime/maps/axle.go"] = runtimeFile, testingFile, mapsFile
	replace := map[string]string{}
	for name, text := range texts {
		copied := filepath.Join(folder, strings.ReplaceAll(name, "/", "_"))
		if err := os.WriteFile(copied, []byte(text), 0o600); err != nil {
			return "", err
		}
		replace[filepath.Join(src, name)] = copied
	}
	list, err := json.Marshal(struct{ Replace map[string]string }{replace})
	if err != nil {
		return "", err
	}
	path := filepath.Join(folder, "overlay.json")
	return path, os.WriteFile(path, list, 0o600)
}

// edited returns the new text of each file that has edits.
func edited(src string, edits []edit) (map[string]string, error) {
	texts := map[string]string{}
	for _, e := range edits {
		if _, ok := texts[e.file]; !ok {
			original, err := os.ReadFile(filepath.Join(src, e.file))
			if err != nil {
				return nil, err
			}
			texts[e.file] = string(original)
		}
		if n := strings.Count(texts[e.file], e.old); n != 1 {
			return nil, fmt.Errorf("src/%s has %q %d times, not once, so this is not a Go tree that simtest knows", e.file, e.old, n)
		}
		texts[e.file] = strings.Replace(texts[e.file], e.old, e.new, 1)
	}
	return texts, nil
}
