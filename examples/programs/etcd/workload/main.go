// Workload uses an etcd cluster in many ways, and says when the cluster breaks a
// guarantee. It is an ordinary program, which knows nothing of the simulator. The
// cluster must start empty.
//
//	workload [-for 10s] [-rate 100] host:port...
//
// Each violation is a line that starts with "violation:", and makes the status 1.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"sync"
	"sync/atomic"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/axle/axle/examples/programs/etcd/workload/check"
)

const (
	requestTimeout = 300 * time.Millisecond
	recoveryLimit  = 30 * time.Second

	unavailable check.Rule = "unavailable"
)

// member is a connection to one member. It has none of the retries of etcd's own
// client, which would hide what the server did.
type member struct {
	name string
	pb.KVClient
	pb.WatchClient
	pb.MaintenanceClient
}

func dial(address string) member {
	const window = 64 << 10 // so that a slow reader holds the server up
	conn, err := grpc.NewClient("passthrough:///"+address,
		grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithStaticStreamWindowSize(window),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(1<<30)),
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           backoff.Config{BaseDelay: 30 * time.Millisecond, Multiplier: 1, MaxDelay: time.Second},
			MinConnectTimeout: requestTimeout,
		}))
	if err != nil {
		log.Fatal(err)
	}
	return member{address, pb.NewKVClient(conn), pb.NewWatchClient(conn), pb.NewMaintenanceClient(conn)}
}

// workload is one run. It draws its own sizes and mix of requests, so that runs differ widely.
type workload struct {
	members []member
	history *check.History
	keys    []string
	padding int // of each value

	values, replies, events, violations atomic.Int64
}

func main() {
	length := flag.Duration("for", 10*time.Second, "how long to work")
	rate := flag.Float64("rate", 100, "the most requests in a second")
	flag.Parse()
	if flag.NArg() == 0 || *rate <= 0 {
		log.Fatal("usage: workload [-for 10s] [-rate 100] host:port...")
	}
	w := &workload{padding: oneOf(0, 4000)}
	w.history = check.New(w.report)
	for _, address := range flag.Args() {
		w.members = append(w.members, dial(address))
	}
	for i := range oneOf(2, 4, 10) {
		w.keys = append(w.keys, fmt.Sprint("k", i))
	}
	w.work(*length, *rate)
	w.readAllMembers()
	w.history.Finish()
	fmt.Printf("checked %d replies and %d events, up to revision %d, compacted up to %d\n",
		w.replies.Load(), w.events.Load(), w.history.Latest(), w.history.Compacted())
	os.Exit(int(min(w.violations.Load(), 1)))
}

func (w *workload) report(r check.Rule, detail string) {
	w.violations.Add(1)
	fmt.Printf("violation: %s: %s\n", r, detail)
	if !r.IsAboutWatches() {
		os.Exit(1)
	}
}

func (w *workload) work(length time.Duration, rate float64) {
	ctx, cancel := context.WithTimeout(context.Background(), length)
	defer cancel()
	var group sync.WaitGroup
	repeat := func(meanPause time.Duration, do func()) {
		group.Go(func() {
			for meanPause > 0 && pause(ctx, meanPause) {
				do()
			}
		})
	}
	requests, clients := w.drawRequests(), 1+int(rate/50)
	for range clients {
		repeat(time.Duration(float64(clients)/rate*float64(time.Second)), func() { _ = w.send(oneOf(requests...), oneOf(w.members...)) })
	}
	repeat(oneOf(0, length/10, length/10, length/30), func() { _ = w.send(w.compact, oneOf(w.members...)) })
	repeat(oneOf(0, length/15), func() { _ = w.send(w.defragment, oneOf(w.members...)) })
	for range oneOf(0, 1, 2, 3) {
		readers := []reader{{1, length / 30, 0}, {3, length / 10, 0}, {2, length / 3, 0}, {12, length / 5, length / 7}}
		repeat(20*time.Millisecond, func() { w.watch(ctx, oneOf(w.members...), oneOf(readers...)) })
	}
	group.Wait()
}

// readAllMembers writes through each member, and then reads from each.
func (w *workload) readAllMembers() {
	deadline := time.Now().Add(recoveryLimit)
	for _, r := range []request{w.put, w.get} {
		for _, m := range w.members {
			for err := w.send(r, m); err != nil; err = w.send(r, m) {
				if time.Now().After(deadline) {
					w.report(unavailable, fmt.Sprintf("%s still fails after %v: %v", m.name, recoveryLimit, err))
				}
				time.Sleep(50 * time.Millisecond)
			}
		}
	}
}

func oneOf[T any](choices ...T) T { return choices[rand.IntN(len(choices))] }

// pause waits for a random time, and reports whether the context still lasts.
func pause(ctx context.Context, mean time.Duration) bool {
	select {
	case <-time.After(time.Duration(rand.ExpFloat64() * float64(mean))):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
