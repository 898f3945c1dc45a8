// Package goroutines has the changes to Go's tree with which cmd/simtest makes
// the goroutines of a test's own process replay.
package goroutines

import (
	_ "embed"

	"github.com/axle/axle/internal/sim/gotree"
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

// Overlay is all of the changes.
var Overlay = gotree.Overlay{
	Releases: []string{"go1.26"},
	Edits:    edits,
	Files:    map[string]string{"runtime/axle.go": runtimeFile, "testing/axle.go": testingFile, "internal/runtime/maps/axle.go": mapsFile},
}

const (
	lockHook    = " runtime.AxleSwitch(sys.GetCallerPC());"
	lockImports = ` "internal/runtime/sys"; "runtime";`
)

var edits = []gotree.Edit{
	// One goroutine of the bubble runs at a time.
	gotree.After("runtime/proc.go", "func runqput(pp *p, gp *g, next bool) {", " if axleHoldBack(gp) { return }"),
	gotree.Before("runtime/proc.go", "gp, inheritTime, tryWakeP := findRunnable()", "axlePassToken(pp); "),
	gotree.After("runtime/proc.go", "func Gosched() {", " if axleGosched(sys.GetCallerPC()) { return }"),
	gotree.Before("runtime/coro.go", "gogo(&gnext.sched)", "axleHandOver(gp, gnext); "),

	// Goroutines may also switch at a lock.
	gotree.After("sync/mutex.go", "import (", lockImports),
	gotree.After("sync/mutex.go", "func (m *Mutex) Lock() {", lockHook),
	gotree.After("sync/rwmutex.go", "import (", lockImports),
	gotree.After("sync/rwmutex.go", "func (rw *RWMutex) Lock() {", lockHook),
	gotree.After("sync/rwmutex.go", "func (rw *RWMutex) RLock() {", lockHook),
	gotree.After("sync/once.go", "import (", ` "runtime";`),
	gotree.After("sync/once.go", "func (o *Once) doSlow(f func()) {", " defer runtime.AxleLeaveOnce(runtime.AxleEnterOnce());"),

	// A mutex decides by virtual time whether its waiters starve.
	gotree.After("runtime/sema.go", "func internal_sync_nanotime() int64 {", " if axleInside() { return axle.bubble.now }"),

	// Chance comes from the seed.
	gotree.Replace("runtime/select.go", "cheaprandn(uint32(norder + 1))", "axleSelect(uint32(norder + 1))"),
	gotree.Replace("runtime/time.go", "t.rand = cheaprand()", "t.rand = axleTimerRank()"),
	gotree.Replace("math/rand/rand.go", "runtime_rand runtime.rand\n", "runtime_rand runtime.axleRand\n"),
	gotree.Replace("math/rand/v2/rand.go", "runtime_rand runtime.rand\n", "runtime_rand runtime.axleRand\n"),
	gotree.Replace("net/dnsclient.go", "runtime_rand runtime.rand\n", "runtime_rand runtime.axleRand\n"),
	gotree.Replace("os/tempfile.go", "runtime_rand runtime.rand\n", "runtime_rand runtime.axleRealRand\n"),

	// Hashes are the same in every process, also in maps that were made before
	// the run. Where an iteration starts still depends on the seed.
	gotree.Replace("runtime/alg.go", "\thashkey[i] = uintptr(bootstrapRand())", "\thashkey[i] = uintptr(axleMix(uint64(i + 1)))"),
	gotree.Replace("runtime/alg.go", "\tkey[i] = bootstrapRand()", "\tkey[i] = axleMix(uint64(i + 1))"),
	gotree.After("runtime/rand.go", "func rand() uint64 {", " if axleInside() { return axleHashSeed }"),
	gotree.Replace("runtime/rand.go", "func maps_rand() uint64 {\n\treturn rand()", "func maps_rand() uint64 {\n\treturn axleHashSeed"),
	gotree.Replace("internal/sync/hashtriemap.go", "uintptr(runtime_rand())", "1"),
	gotree.Replace("internal/runtime/maps/table.go", "it.entryOffset = rand()", "it.entryOffset = axleOffset()"),
	gotree.Replace("internal/runtime/maps/table.go", "it.dirOffset = rand()", "it.dirOffset = axleOffset()"),

	// What a pool holds depends neither on the collector nor on the race detector.
	gotree.Replace("runtime/mgc.go", "if poolcleanup != nil {", "if poolcleanup != nil && axle.bubble == nil {"),
	gotree.Replace("sync/pool.go", "runtime_randn(4) == 0", "!runtime.AxleInside() && runtime_randn(4) == 0"),

	// A panic that ends the program still tells the seed.
	gotree.After("runtime/panic.go", "\t\t\tprintpanics(msgs)", "; print(axle.lastWords)"),
	gotree.Before("runtime/panic.go", "fatalthrow(throwTypeUser)", "print(axle.lastWords); "),
}
