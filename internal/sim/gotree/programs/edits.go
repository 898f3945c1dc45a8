package programs

import (
	"fmt"

	"github.com/axle/axle/internal/sim/gotree"
)

// instead makes a function of the runtime run the statement, which returns, in
// place of its body.
func instead(file, signature, statement string) gotree.Edit {
	return gotree.After("runtime/"+file, "func "+signature+" {", " if true { "+statement+" };")
}

// first has a function of the runtime begin with the statement.
func first(file, signature, statement string) gotree.Edit {
	return gotree.After("runtime/"+file, "func "+signature+" {", " "+statement+";")
}

var oneThread = []gotree.Edit{
	gotree.Replace("runtime/proc.go", `const haveSysmon = GOARCH != "wasm"`, "const haveSysmon = false"),
	gotree.Replace("runtime/proc.go", "if procresize(procs) != nil {", "if procresize(min(procs, 1)) != nil {"),
	first("debug.go", "GOMAXPROCS(n int) int", "n = 0"),
	instead("proc.go", "startTemplateThread()", "return"),
	instead("proc.go", "LockOSThread()", "return"),
	instead("proc.go", "UnlockOSThread()", "return"),
	instead("proc.go", "lockOSThread()", "return"),
	instead("proc.go", "unlockOSThread()", "return"),
	instead("lock_futex.go", "notetsleepg(n *note, ns int64) bool", "return axleSleepOn(n)"),
}

// sameMachine hides all that differs between machines and between runs.
var sameMachine = []gotree.Edit{
	gotree.Before("runtime/rand.go", "globalRand.state.Init(*seed)", "*seed = axleHello(); "),
	instead("os_linux.go", "getCPUCount() int32", "return 1"),
	instead("os_linux.go", "getHugePageSize() uintptr", "return 0"),
	instead("cgroup_linux.go", "defaultGOMAXPROCSInit()", "return"),
	instead("vdso_linux.go", "vdsoauxv(tag, val uintptr)", "return"),
	instead("sigqueue.go", "sigInitIgnored(s uint32)", "return"),

	gotree.Replace("runtime/runtime1.go", "argslice[i] = gostringnocopy(", "argslice[i] = gostring("),
	gotree.Replace("runtime/malloc.go", "randomizeHeapBase = goexperiment", "randomizeHeapBase = false && goexperiment"),
	gotree.Replace("runtime/mem_linux.go", "mmap(nil, n, _PROT_READ", "mmap(axlePlace(nil, n), n, _PROT_READ"),
	gotree.Replace("runtime/mem_linux.go", "mmap(v, n, _PROT_NONE, _MAP_ANON|_MAP_PRIVATE,", "mmap(axlePlace(v, n), n, _PROT_NONE, _MAP_ANON|_MAP_PRIVATE,"),
	gotree.Replace("runtime/mgcpacer.go", "c.heapMinimum = defaultHeapMinimum * ", "c.heapMinimum = axle.settings.HeapMinimum * "),
	// Returning memory to the system is paced by the time that it takes.
	instead("mgcscavenge.go", "(s *scavengerState) wake()", "return"),
	// Printing a stack must draw no random number, or looking would change the run.
	gotree.Replace("runtime/symtab.go", "cheaprandn(uint32(len(cache.entries[ck])))", "axleEvict(len(cache.entries[ck]))"),
}

var clock = []gotree.Edit{
	gotree.Replace("runtime/time_nofake.go", "return nanotime1()", "return axleNanotime()"),
	gotree.Replace("runtime/time.go", "return time_now()", "return axleNow()"),
	first("time.go", "time_runtimeNano() int64", "axlePoint()"),
	gotree.After("runtime/cputicks.go", "func cputicks() int64", " { return axle.now }"),
	gotree.Replace("runtime/asm_amd64.s", "TEXT runtime·cputicks(SB)", "TEXT runtime·axleUnusedTicks(SB)"),
}

const allocation = "(size uintptr, typ *_type, needzero bool) unsafe.Pointer"

var scheduling = []gotree.Edit{
	gotree.Replace("runtime/proc.go", "const randomizeScheduler = raceenabled", "const randomizeScheduler = true"),
	gotree.Before("runtime/proc.go", "doInit(runtime_inittasks)", "axleStart(); "),
	gotree.Before("runtime/proc.go", "now, pollUntil, _ := pp.timers.check(", "axleSwitch(pp); "),
	gotree.Replace("runtime/proc.go", "beforeIdle(now, pollUntil)", "axleIdle(pollUntil)"),

	first("malloc.go", "mallocgc"+allocation, "axlePoint()"),
	first("chan.go", "chansend(c *hchan, ep unsafe.Pointer, block bool, callerpc uintptr) bool", "axlePoint()"),
	first("chan.go", "chanrecv(c *hchan, ep unsafe.Pointer, block bool) (selected, received bool)", "axlePoint()"),
	first("chan.go", "closechan(c *hchan)", "axlePoint()"),
	first("select.go", "selectgo(cas0 *scase, order0 *uint16, pc0 *uintptr, nsends, nrecvs int, block bool) (int, bool)", "axlePoint()"),
}

// allocators are those that Go 1.27's compiler calls in place of mallocgc.
func allocators() (edits []gotree.Edit) {
	const sizeClasses = 7
	names := []string{"TinySC2", "SmallScanNoHeaderSC1"}
	for class := 2; class <= sizeClasses; class++ {
		names = append(names, fmt.Sprint("SmallScanNoHeaderSC", class), fmt.Sprint("SmallNoScanSC", class))
	}
	for _, name := range names {
		edits = append(edits, first("malloc_generated.go", "mallocgc"+name+allocation, "axlePoint()").Only("go1.27"))
	}
	return edits
}

var systemCalls = []gotree.Edit{
	gotree.Replace("syscall/syscall_linux.go", "r1, r2, errno = linux.Syscall6(", "_ = linux.Syscall6; r1, r2, errno = axleSyscall("),
	// The goroutine keeps its processor, and parks if the call has to wait.
	gotree.Replace("syscall/syscall_linux.go", "runtime_entersyscall runtime.entersyscall", "runtime_entersyscall runtime.axleNothing"),
	gotree.Replace("syscall/syscall_linux.go", "runtime_exitsyscall runtime.exitsyscall", "runtime_exitsyscall runtime.axleNothing"),
	gotree.After("syscall/exec_unix.go", "func forkExec(argv0 string, argv []string, attr *ProcAttr) (pid int, err error) {", " if true { return 0, axleRefuseChild() };"),
	instead("os_linux.go", "syscall_runtime_doAllThreadsSyscall(trap, a1, a2, a3, a4, a5, a6 uintptr) (r1, r2, err uintptr)", "return axleSyscall(trap, a1, a2, a3, a4, a5, a6)"),
	gotree.Replace("runtime/time_nofake.go", "return write1(fd, p, n)", "return axleWrite(fd, p, n)"),
}

// signals that the program sees are simulated. The real ones are faults, system
// calls that the seccomp filter has caught, and the ticks that find a spin.
var signals = []gotree.Edit{
	first("signal_unix.go", "sighandler(sig uint32, info *siginfo, ctxt unsafe.Pointer, gp *g)", "if axleRealSignal(sig, info, ctxt, gp) { return }"),
	// A handler makes system calls too, and a blocked SIGSYS would kill the process.
	gotree.After("runtime/os_linux.go", "sigfillset(&sa.sa_mask)", "; sa.sa_mask &^= 1 << (_SIGSYS - 1)"),
	first("signal_unix.go", "dieFromSignal(sig uint32)", "axleDie(sig)"),
	instead("signal_unix.go", "sigenable(sig uint32)", "return"),
	instead("signal_unix.go", "sigdisable(sig uint32)", "return"),
	instead("signal_unix.go", "sigignore(sig uint32)", "return"),
}

// coverage is read from the program's memory, so the program need not write any.
var coverage = []gotree.Edit{
	gotree.Replace("internal/coverage/cfile/emit.go", `fmt.Fprintf(os.Stderr, "warning: GOCOVERDIR not set, no coverage data emitted\n")`, ""),
}
