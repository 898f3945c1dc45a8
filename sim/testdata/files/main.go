// Files plays the scene that its first argument names, for the tests of what only
// a simulated disk can show: other processes, kills, crashes and time.
package main

import (
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

func main() {
	map[string]func(string){
		"escape": escape, "lock": lock, "store": store, "watch": watch, "system": system, "sync": syncBesideWork, "fill": fill, "count": count,
	}[os.Args[1]](os.Args[len(os.Args)-1])
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

func get[T any](v T, err error) T {
	must(err)
	return v
}

func open() *os.File { return get(os.OpenFile("/file", os.O_RDWR|os.O_CREATE, 0o644)) }

// escape goes for a directory that the test has made on the real disk, with a file "real".
func escape(directory string) {
	must(os.Symlink("../../.."+directory, "link"))
	for _, way := range []string{directory, "../../.." + directory, "link", "/proc/self/root" + directory, "/usr/share/zoneinfo/../../.." + directory} {
		name := way + "/real"
		text, _ := os.ReadFile(name)
		fmt.Println(len(text), os.Truncate(name, 0) == nil, os.Chmod(name, 0) == nil, os.Rename(name, way+"/moved") == nil, os.Remove(name) == nil)
	}
	raw(unix.SYS_UNLINKAT, directory+"/real", 0)
	must(os.MkdirAll(directory, 0o755))
	must(os.WriteFile(directory+"/real", []byte("simulated"), 0o644))
	raw(unix.SYS_MKDIRAT, directory+"/raw", 0o755)
}

// raw makes a call in the assembly of package unix, which the overlay does not see.
func raw(trap uintptr, name string, argument uintptr) {
	const unused = 0 // The name is absolute.
	unix.RawSyscallNoError(trap, unused, uintptr(unsafe.Pointer(get(unix.BytePtrFromString(name)))), argument)
}

func lock(kind string) {
	f := open()
	time.AfterFunc(time.Second, func() { fmt.Println("a second has passed") })
	if kind == "flock" {
		must(unix.Flock(int(f.Fd()), unix.LOCK_EX))
	} else {
		must(unix.FcntlFlock(f.Fd(), unix.F_SETLKW, &unix.Flock_t{Type: unix.F_WRLCK}))
	}
	fmt.Println("locked")
	time.Sleep(time.Hour)
	must(f.Close())
}

func mapFile(protection int) []byte {
	f := open()
	must(f.Truncate(3))
	must(f.Sync())
	must(get(os.Open("/")).Sync())
	return get(unix.Mmap(int(f.Fd()), 0, 3, protection, unix.MAP_SHARED))
}

func store(how string) {
	m := mapFile(unix.PROT_READ | unix.PROT_WRITE)
	copy(m, "new")
	if how == "synced" {
		must(unix.Msync(m, unix.MS_SYNC))
	}
	time.Sleep(time.Hour)
}

func watch(string) {
	for m := mapFile(unix.PROT_READ); ; time.Sleep(time.Second) {
		fmt.Printf("%q\n", m)
	}
}

func system(string) {
	f := get(os.CreateTemp("", ""))
	fmt.Println(filepath.Dir(f.Name()), get(f.Stat()).ModTime().Format(time.DateOnly), get(user.Current()).Username)
	fmt.Println(time.Now().Format("15:04 MST"), time.Now().In(get(time.LoadLocation("America/New_York"))).Format("15:04 MST"))
	random := make([]byte, 8)
	get(get(os.Open("/dev/urandom")).Read(random))
	fmt.Printf("%x\n", random)
}

func syncBesideWork(string) {
	var ticks atomic.Int64
	go func() {
		for range time.Tick(time.Second) {
			ticks.Add(1)
		}
	}()
	f := open()
	began, before := time.Now(), ticks.Load()
	must(f.Sync())
	fmt.Println(time.Since(began).Round(time.Second), ticks.Load()-before >= 4)
}

func fill(string) {
	f := open()
	var space unix.Statfs_t
	fmt.Println(unix.Fallocate(int(f.Fd()), 0, 0, 1<<21), unix.Fallocate(int(f.Fd()), 0, 0, 1<<19))
	must(unix.Statfs("/", &space))
	fmt.Println(space.Blocks*uint64(space.Bsize), space.Bavail*uint64(space.Bsize))
	fmt.Println(f.Write(make([]byte, 1<<21)))
}

func count(string) {
	for n := 1; ; n++ {
		time.Sleep(time.Second)
		say(n)
	}
}

//go:noinline
func say(n int) { fmt.Println("count", n) }
