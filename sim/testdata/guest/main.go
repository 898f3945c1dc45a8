// Command guest does what its first argument names, for the tests of World.Exec.
package main

import (
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"runtime/pprof"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

var roles = map[string]func(args []string){
	"exit":     func(args []string) { fmt.Println("last words"); os.Exit(must(strconv.Atoi(args[0]))) },
	"panic":    func([]string) { time.Sleep(time.Second); panic("planted") },
	"nil":      func([]string) { var p *atomic.Int32; p.Add(1) },
	"deadlock": func([]string) { select {} },
	"sleep":    func([]string) { time.Sleep(time.Hour) },
	"child":    func([]string) { fmt.Println(exec.Command("/bin/true").Run()) },
	"lack":     func([]string) { _, err := unix.InotifyInit1(0); log.Fatal(err) },
	"flood":    flood,
	"identity": identity, "tick": tick, "trap": trap, "spin": spin, "wait": waitInSpins, "interleave": interleave,
	"serve": serve, "get": get, "dial": dial, "backlog": backlog, "block": block, "race": race, "escape": escape, "profile": profile,
}

func main() {
	log.SetFlags(0)
	roles[os.Args[1]](os.Args[2:])
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func flood([]string) {
	for i := range 10 << 10 {
		fmt.Printf("%1023d\n", i)
	}
}

func identity([]string) {
	fmt.Println(must(os.Hostname()), must(os.Getwd()), os.Environ(), runtime.NumCPU(), must(net.InterfaceAddrs()), time.Now().Year())
}

// tick prints both clocks each second.
func tick([]string) {
	for began := time.Now(); ; {
		time.Sleep(time.Second)
		var wall syscall.Timeval
		check(syscall.Gettimeofday(&wall))
		fmt.Println(int(time.Since(began).Seconds()), time.Now().UTC().Format(time.TimeOnly), wall.Sec == time.Now().Unix())
	}
}

// trap ends with the given status once it is asked to.
func trap(args []string) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGHUP)
	for s := range signals {
		fmt.Println(s)
		if s == syscall.SIGTERM {
			os.Exit(must(strconv.Atoi(args[0])))
		}
	}
}

//go:noinline
func spin([]string) {
	for {
	}
}

// waitInSpins waits in each of the ways that keep the processor.
func waitInSpins([]string) {
	for began := time.Now(); time.Since(began) < time.Millisecond; {
	}
	var flag int32
	time.AfterFunc(time.Millisecond, func() { atomic.StoreInt32(&flag, 1) })
	for atomic.LoadInt32(&flag) == 0 {
	}
	done := false
	time.AfterFunc(time.Millisecond, func() { done = true })
	for !done {
		runtime.Gosched()
	}
	for range 1000 {
		if time.Now().Equal(time.Now()) {
			log.Fatal("two readings of the clock are equal")
		}
	}
}

var allocated *int

// interleave prints how many updates are lost by goroutines that pass one kind of point
// between reading a counter and writing it.
func interleave(args []string) {
	const goroutines, updates = 2, 20_000
	var count int
	var group sync.WaitGroup
	for range goroutines {
		var word int64
		var typed atomic.Bool
		var mu sync.Mutex
		own := make(chan int, 1)
		point := map[string]func(){
			"nothing":     func() {},
			"allocation":  func() { allocated = new(int) },
			"atomic":      func() { atomic.AddInt64(&word, 1) },
			"atomic type": func() { typed.Load() },
			"lock":        func() { mu.Lock(); defer mu.Unlock() },
			"channel":     func() { own <- 1; <-own },
		}[args[0]]
		group.Go(func() {
			for range updates {
				seen := count
				point()
				count = seen + 1
			}
		})
	}
	group.Wait()
	fmt.Print(goroutines*updates - count)
}

// serve answers with what differs between real runs: addresses, map order and chance.
func serve([]string) {
	log.Fatal(http.ListenAndServe(":80", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var random [4]byte
		must(unix.Getrandom(random[:], 0))
		check(os.WriteFile("last", random[:], 0o644))
		runtime.GC()
		fmt.Fprintf(w, "served %p %x %d %v ", r, must(os.ReadFile("last")), os.Getpid(), time.Now())
		for key := range map[*int]bool{new(1): true, new(2): true, new(3): true} {
			fmt.Fprint(w, *key)
		}
	})))
}

func get(args []string) {
	client := http.Client{Timeout: time.Second}
	for {
		time.Sleep(200 * time.Millisecond)
		response, err := client.Get(args[0])
		if err != nil {
			fmt.Println(err)
			continue
		}
		body, err := io.ReadAll(response.Body)
		response.Body.Close()
		fmt.Println(string(body), err)
	}
}

// dial greets an address once that answers, and prints the reply.
func dial(args []string) {
	conn, err := net.Dial(args[0], args[1])
	for ; err != nil; conn, err = net.Dial(args[0], args[1]) {
		time.Sleep(100 * time.Millisecond)
	}
	must(conn.Write([]byte("hello")))
	reply := make([]byte, 5)
	must(io.ReadFull(conn, reply))
	fmt.Print(string(reply))
}

// backlog prints the seconds that each of three dials takes, where two fit.
func backlog([]string) {
	fd := must(unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0))
	check(unix.Bind(fd, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: 80}))
	check(unix.Listen(fd, 1))
	time.AfterFunc(2*time.Second, func() { _, _, _ = unix.Accept(fd) })
	for range 3 {
		began := time.Now()
		defer must(net.Dial("tcp", "127.0.0.1:80")).Close()
		fmt.Print(int(time.Since(began).Seconds()), " ")
	}
}

// block reads into a buffer on the stack, which the collector moves while the call waits.
func block([]string) {
	var ends [2]int
	check(unix.Pipe(ends[:]))
	time.AfterFunc(time.Second, func() {
		runtime.GC()
		must(unix.Write(ends[1], []byte("moved")))
	})
	grow(10_000)
	var b [5]byte
	must(unix.Read(ends[0], b[:]))
	fmt.Print(string(b[:]))
}

//go:noinline
func grow(depth int) int {
	if depth == 0 {
		return 0
	}
	return grow(depth-1) + 1
}

// race goes on after its race, if it is asked to have one.
func race(args []string) {
	var mu sync.Mutex
	var count int
	for range 2 {
		go func() {
			if args[0] == "locked" {
				mu.Lock()
				defer mu.Unlock()
			}
			count++
		}()
	}
	serve(nil)
}

func profile([]string) {
	runtime.SetBlockProfileRate(1)
	check(pprof.StartCPUProfile(io.Discard))
	time.Sleep(time.Second)
	pprof.StopCPUProfile()
	fmt.Print("profiled")
}
