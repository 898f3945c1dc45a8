// Package goroutines has the changes to Go's tree with which cmd/simtest makes
// the goroutines of a test's own process replay.
package goroutines

import (
	_ "embed"
	"slices"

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
	//go:embed os.go.txt
	osFile string
	//go:embed time.go.txt
	timeFile string
)

// Overlay is all of the changes.
var Overlay = gotree.Overlay{
	Releases: []string{"go1.26", "go1.27"},
	Edits:    slices.Concat(scheduling, chance, hashing, escapes, lastWords),
	Files: map[string]string{
		"runtime/axle.go": runtimeFile, "testing/axle.go": testingFile, "internal/runtime/maps/axle.go": mapsFile,
		"os/axle.go": osFile, "time/axle.go": timeFile,
	},
}

const (
	lockHook    = " runtime.AxleSwitch(sys.GetCallerPC());"
	lockImports = ` "internal/runtime/sys"; "runtime";`
)

var scheduling = []gotree.Edit{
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

	// What a pool holds depends neither on the collector nor on the race detector.
	gotree.Replace("runtime/mgc.go", "if poolcleanup != nil {", "if poolcleanup != nil && axle.bubble == nil {"),
	gotree.Replace("sync/pool.go", "runtime_randn(4) == 0", "!runtime.AxleInside() && runtime_randn(4) == 0"),
}

// chance comes from the seed.
var chance = []gotree.Edit{
	gotree.Replace("runtime/select.go", "cheaprandn(uint32(norder + 1))", "axleSelect(uint32(norder + 1))"),
	gotree.Replace("runtime/time.go", "t.rand = cheaprand()", "t.rand = axleTimerRank()"),
	gotree.Replace("math/rand/rand.go", "runtime_rand runtime.rand\n", "runtime_rand runtime.axleRand\n"),
	gotree.Replace("math/rand/v2/rand.go", "runtime_rand runtime.rand\n", "runtime_rand runtime.axleRand\n"),
	gotree.Replace("net/dnsclient.go", "runtime_rand runtime.rand\n", "runtime_rand runtime.axleRand\n"),
	gotree.Replace("os/tempfile.go", "runtime_rand runtime.rand\n", "runtime_rand runtime.axleRealRand\n"),
	gotree.Replace("hash/maphash/maphash_runtime.go", "runtime_rand runtime.rand\n", "runtime_rand runtime.axleMakeSeed\n").Only("go1.26"),
	gotree.Replace("hash/maphash/maphash.go", "runtime_rand runtime.rand\n", "runtime_rand runtime.axleMakeSeed\n").Only("go1.27"),
	gotree.After("runtime/rand.go", "func legacy_fastrand() uint32 {", " if true { return uint32(axleFastRand()) }"),
	gotree.After("runtime/rand.go", "func legacy_fastrandn(n uint32) uint32 {", " if true { return uint32(axleFastRand() >> 32 * uint64(n) >> 32) }"),
	gotree.After("runtime/rand.go", "func legacy_fastrand64() uint64 {", " if true { return axleFastRand() }"),
	gotree.Before("runtime/proc.go", "fn := main_main //", "axle.initDone = true; "),
}

const mapsFolder = "internal/runtime/maps/"

// hashing makes hashes the same in every process, also in maps that were made
// before the run. Where an iteration starts still depends on the seed.
var hashing = []gotree.Edit{
	gotree.Replace("runtime/alg.go", "\thashkey[i] = uintptr(bootstrapRand())", "\thashkey[i] = uintptr(axleMix(uint64(i + 1)))").Only("go1.26"),
	gotree.Replace("runtime/alg.go", "\tkey[i] = bootstrapRand()", "\tkey[i] = axleMix(uint64(i + 1))").Only("go1.26"),
	gotree.Replace(mapsFolder+"runtime_alg.go", "\thashkey[i] = uintptr(bootstrapRand())", "\thashkey[i] = uintptr(axleMix(uint64(i + 1)))").Only("go1.27"),
	gotree.Replace(mapsFolder+"runtime_alg.go", "\tkey[i] = bootstrapRand()", "\tkey[i] = axleMix(uint64(i + 1))").Only("go1.27"),
	gotree.After("runtime/rand.go", "func rand() uint64 {", " if axleInside() { return axleHashSeed }"),
	gotree.Replace("runtime/rand.go", "func maps_rand() uint64 {\n\treturn rand()", "func maps_rand() uint64 {\n\treturn axleHashSeed"),
	gotree.Replace("internal/sync/hashtriemap.go", "uintptr(runtime_rand())", "1"),
	gotree.Replace(mapsFolder+"table.go", "it.entryOffset = rand()", "it.entryOffset = axleOffset()"),
	gotree.Replace(mapsFolder+"table.go", "it.dirOffset = rand()", "it.dirOffset = axleOffset()"),

	// Addresses differ between processes, so keys that hold them go by age instead.
	gotree.After(mapsFolder+"map.go", "PutSlot(typ *abi.MapType, key unsafe.Pointer) unsafe.Pointer {", " axleStamp(typ, key);"),
	gotree.After(mapsFolder+"runtime.go", "func runtime_mapassign"+assignment, " axleStamp(typ, key);"),
	gotree.After(mapsFolder+"runtime_fast32.go", "func runtime_mapassign_fast32ptr"+assignment, " axleStamp(typ, abi.NoEscape(unsafe.Pointer(&key)));"),
	gotree.After(mapsFolder+"runtime_fast64.go", "func runtime_mapassign_fast64ptr"+assignment, " axleStamp(typ, abi.NoEscape(unsafe.Pointer(&key)));"),
	gotree.After(mapsFolder+"table.go", "it.clearSeq = m.clearSeq", "; it.axleSortByAge()"),
	gotree.Before(mapsFolder+"table.go", "if it.dirIdx < 0 {\n\t\t// Map was small", "if it.axleNextByAge() { return }; "),
}

const assignment = "(typ *abi.MapType, m *Map, key unsafe.Pointer) unsafe.Pointer {"

// escapes catch a process of World.Go that reaches for the real machine.
var escapes = []gotree.Edit{
	gotree.After("runtime/runtime2.go", "bubble  *synctestBubble", "; axleGuard func(call string) error"),
	gotree.After("runtime/proc.go", "newg.bubble = callergp.bubble", "; newg.axleGuard = callergp.axleGuard"),
	gotree.After("time/sleep.go", "func AfterFunc(d Duration, f func()) *Timer {", " f = axleKeepGuard(f);"),

	gotree.After("net/sock_posix.go", "import (", ` "runtime";`),
	gotree.After("net/sock_posix.go", "(fd *netFD, err error) {", ` if err := runtime.AxleEscape("a socket of package net for", net); err != nil { return nil, err };`),
	gotree.After("os/signal/signal.go", "import (", ` "runtime";`),
	gotree.After("os/signal/signal.go", "func Notify(c chan<- os.Signal, sig ...os.Signal) {", " if runtime.AxleRefuseSignals() { return };"),

	refuse("file.go", "func OpenFile(name string, flag int, perm FileMode) (*File, error)", `axleOpen(name, flag)`, "nil, err"),
	refuse("root.go", "func (r *Root) OpenFile(name string, flag int, perm FileMode) (*File, error)", `axleOpen(name, flag)`, "nil, err"),
	refuse("exec.go", "func StartProcess(name string, argv []string, attr *ProcAttr) (*Process, error)", `axleChange("os.StartProcess of", name)`, "nil, err"),
	refuse("file_posix.go", "func (f *File) checkValid(op string) error", `f.axleUse(op)`, "err"),
	refuse("file.go", "func Mkdir(name string, perm FileMode) error", `axleChange("os.Mkdir of", name)`, "err"),
	refuse("file.go", "func Rename(oldpath, newpath string) error", `axleChange("os.Rename of", oldpath)`, "err"),
	refuse("path.go", "func RemoveAll(path string) error", `axleChange("os.RemoveAll of", path)`, "err"),
	refuse("file_unix.go", "func Remove(name string) error", `axleChange("os.Remove of", name)`, "err"),
	refuse("file_unix.go", "func Truncate(name string, size int64) error", `axleChange("os.Truncate of", name)`, "err"),
	refuse("file_unix.go", "func Link(oldname, newname string) error", `axleChange("os.Link of", newname)`, "err"),
	refuse("file_unix.go", "func Symlink(oldname, newname string) error", `axleChange("os.Symlink of", newname)`, "err"),
	refuse("file_windows.go", "func Remove(name string) error", `axleChange("os.Remove of", name)`, "err"),
	refuse("root.go", "func (r *Root) Mkdir(name string, perm FileMode) error", `axleChange("os.Root.Mkdir of", name)`, "err"),
	refuse("root.go", "func (r *Root) MkdirAll(name string, perm FileMode) error", `axleChange("os.Root.MkdirAll of", name)`, "err"),
	refuse("root.go", "func (r *Root) Remove(name string) error", `axleChange("os.Root.Remove of", name)`, "err"),
	refuse("root.go", "func (r *Root) RemoveAll(name string) error", `axleChange("os.Root.RemoveAll of", name)`, "err"),
	refuse("root.go", "func (r *Root) Rename(oldname, newname string) error", `axleChange("os.Root.Rename of", oldname)`, "err"),
}

// refuse makes a function of package os return early if check gives an error.
func refuse(file, signature, check, results string) gotree.Edit {
	return gotree.After("os/"+file, signature+" {", " if err := "+check+"; err != nil { return "+results+" };")
}

// lastWords tell the seed when the program ends in the middle of a run.
var lastWords = []gotree.Edit{
	gotree.After("runtime/panic.go", "\t\t\tprintpanics(msgs)", "; print(axle.lastWords)"),
	gotree.Before("runtime/panic.go", "fatalthrow(throwTypeUser)", "print(axle.lastWords); "),
	gotree.After("runtime/proc.go", "func os_beforeExit(exitCode int) {", " axleExplainExit(exitCode);"),
}
