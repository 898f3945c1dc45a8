package main

import (
	"context"
	"math/rand/v2"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/mvccpb"

	"github.com/axle/axle/examples/programs/etcd/workload/check"
)

// allWatches is the id in a progress notification that was asked for.
const allWatches = -1

// reader describes one stream of watches.
type reader struct {
	watches  int
	lifetime time.Duration
	delay    time.Duration // before it first reads
}

// watch opens one stream with some watches, and reads it until it fails or its time is up.
func (w *workload) watch(ctx context.Context, m member, r reader) {
	ctx, cancel := context.WithCancel(ctx) // A deadline would go to the server too.
	defer cancel()
	defer time.AfterFunc(r.lifetime, cancel).Stop()
	stream, err := m.Watch(ctx)
	if err != nil {
		return
	}
	requested := make(chan *check.Watch, r.watches)
	go w.askForWatches(ctx, stream, m, requested, r.lifetime/2/time.Duration(r.watches))
	time.Sleep(r.delay)
	open := map[int64]*check.Watch{}
	for {
		reply, err := stream.Recv()
		if err != nil {
			break
		}
		w.takeWatchReply(reply, open, requested)
	}
	for _, watch := range open {
		watch.End()
	}
}

// askForWatches creates the stream's watches one by one, and may then keep asking for progress.
func (w *workload) askForWatches(ctx context.Context, stream pb.Watch_WatchClient, m member, requested chan<- *check.Watch, gap time.Duration) {
	for range cap(requested) {
		latest, key := w.history.Latest(), oneOf("", "", "", oneOf(w.keys...))
		create := &pb.WatchCreateRequest{
			Key: firstKey, RangeEnd: endOfKeys, ProgressNotify: oneOf(false, true),
			StartRevision: oneOf(latest+1, w.recentRevision(), w.history.Compacted(), w.history.Compacted(), 1+rand.Int64N(latest), latest+1+rand.Int64N(100)),
		}
		if key != "" {
			create.Key, create.RangeEnd = []byte(key), nil
		}
		requested <- w.history.Watch(m.name, key, create.StartRevision)
		if stream.Send(&pb.WatchRequest{RequestUnion: &pb.WatchRequest_CreateRequest{CreateRequest: create}}) != nil || !pause(ctx, oneOf(0, gap, 2*gap)) {
			return
		}
	}
	progress := &pb.WatchRequest{RequestUnion: &pb.WatchRequest_ProgressRequest{ProgressRequest: &pb.WatchProgressRequest{}}}
	for range oneOf(0, 0, 5) {
		if stream.Send(progress) != nil || !pause(ctx, 50*time.Millisecond) {
			return
		}
	}
}

// takeWatchReply relies on etcd confirming watches in the order of their requests.
func (w *workload) takeWatchReply(reply *pb.WatchResponse, open map[int64]*check.Watch, requested <-chan *check.Watch) {
	if reply.Created {
		open[reply.WatchId] = <-requested
	}
	watch := open[reply.WatchId]
	switch {
	case reply.Canceled:
		delete(open, reply.WatchId)
	case reply.Created:
	case reply.WatchId == allWatches:
		for _, watch := range open {
			watch.Progress(reply.Header.Revision)
		}
	case watch == nil: // It was cancelled, and a client would drop this.
	case len(reply.Events) == 0:
		watch.Progress(reply.Header.Revision)
	default:
		pairs := make([]*mvccpb.KeyValue, len(reply.Events))
		for i, e := range reply.Events {
			pairs[i] = e.Kv // A deletion's has no value.
		}
		w.events.Add(int64(len(pairs)))
		watch.Events(eventsOf(pairs...))
	}
}
