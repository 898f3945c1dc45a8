package main

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/mvccpb"

	"github.com/axle/axle/examples/programs/etcd/workload/check"
)

// Every key lies between these.
var firstKey, endOfKeys = []byte("k"), []byte("l")

// A request tells the history what it learns. After an error it has learnt nothing.
type request func(context.Context, member) error

func (w *workload) send(r request, m member) error {
	ctx, cancel := context.WithTimeout(context.Background(), requestTimeout)
	defer cancel()
	err := r(ctx, m)
	if err == nil {
		w.replies.Add(1)
	}
	return err
}

// drawRequests returns each kind of request as often as its weight in this run.
func (w *workload) drawRequests() []request {
	requests := []request{w.put, w.put, w.put}
	add := func(r request, weight int) { requests = append(requests, slices.Repeat([]request{r}, weight)...) }
	add(w.delete, oneOf(1, 3, 3))
	add(w.transact, oneOf(0, 1))
	add(w.get, oneOf(0, 1))
	add(w.getEarlier, oneOf(0, 0, 1))
	return requests
}

func (w *workload) newPut(key string) *pb.PutRequest {
	return &pb.PutRequest{Key: []byte(key), Value: fmt.Appendf(nil, "v%d%*s", w.values.Add(1), w.padding, ""), PrevKv: true}
}

func eventOf(revision int64, key, value []byte) check.Event {
	return check.Event{Revision: revision, Key: string(key), Value: string(bytes.TrimRight(value, " "))}
}

func eventsOf(pairs ...*mvccpb.KeyValue) (events []check.Event) {
	for _, p := range pairs {
		if p != nil {
			events = append(events, eventOf(p.ModRevision, p.Key, p.Value))
		}
	}
	return events
}

func (w *workload) put(ctx context.Context, m member) error {
	key, source, before := oneOf(w.keys...), "a put on "+m.name, w.history.Latest()
	put := w.newPut(key)
	reply, err := m.Put(ctx, put)
	if err != nil {
		return err
	}
	revision := reply.Header.Revision
	w.history.Reply(source, before, revision, []check.Event{eventOf(revision, put.Key, put.Value)})
	w.history.Read(source, revision-1, []string{key}, eventsOf(reply.PrevKv))
	return nil
}

func (w *workload) delete(ctx context.Context, m member) error {
	key, source, before := oneOf(w.keys...), "a delete on "+m.name, w.history.Latest()
	reply, err := m.DeleteRange(ctx, &pb.DeleteRangeRequest{Key: []byte(key), PrevKv: true})
	if err != nil {
		return err
	}
	revision := reply.Header.Revision
	var changed []check.Event
	if reply.Deleted > 0 {
		changed = append(changed, check.Event{Revision: revision, Key: key})
	}
	w.history.Reply(source, before, revision, changed)
	w.history.Read(source, revision-reply.Deleted, []string{key}, eventsOf(reply.PrevKvs...))
	return nil
}

// transact puts two keys if the first has not changed lately, and otherwise reads it.
func (w *workload) transact(ctx context.Context, m member) error {
	source, before := "a transaction on "+m.name, w.history.Latest()
	first, limit := rand.IntN(len(w.keys)), max(before-rand.Int64N(3), 1)
	key := w.keys[first]
	puts := []*pb.PutRequest{w.newPut(key), w.newPut(w.keys[(first+1)%len(w.keys)])}
	reply, err := m.Txn(ctx, &pb.TxnRequest{
		Compare: []*pb.Compare{{Key: []byte(key), Target: pb.Compare_MOD, Result: pb.Compare_LESS, TargetUnion: &pb.Compare_ModRevision{ModRevision: limit}}},
		Success: []*pb.RequestOp{{Request: &pb.RequestOp_RequestPut{RequestPut: puts[0]}}, {Request: &pb.RequestOp_RequestPut{RequestPut: puts[1]}}},
		Failure: []*pb.RequestOp{{Request: &pb.RequestOp_RequestRange{RequestRange: &pb.RangeRequest{Key: []byte(key)}}}},
	})
	if err != nil {
		return err
	}
	revision, found := reply.Header.Revision, eventsOf(reply.Responses[0].GetResponseRange().GetKvs()...)
	readAt := revision
	var changed []check.Event
	if reply.Succeeded {
		changed = []check.Event{eventOf(revision, puts[0].Key, puts[0].Value), eventOf(revision, puts[1].Key, puts[1].Value)}
		readAt, found = revision-1, eventsOf(reply.Responses[0].GetResponsePut().PrevKv)
	}
	w.history.Reply(source, before, revision, changed)
	w.history.Read(source, readAt, []string{key}, found)
	if holds := len(found) == 0 || found[0].Revision < limit; holds != reply.Succeeded {
		w.report(check.WrongRead, fmt.Sprintf("%s compared %v with revision %d, and took the wrong branch", source, found, limit))
	}
	return nil
}

func (w *workload) get(ctx context.Context, m member) error {
	source, before := "a range on "+m.name, w.history.Latest()
	reply, err := m.Range(ctx, &pb.RangeRequest{Key: firstKey, RangeEnd: endOfKeys})
	if err != nil {
		return err
	}
	w.history.Reply(source, before, reply.Header.Revision, nil)
	w.history.Read(source, reply.Header.Revision, w.keys, eventsOf(reply.Kvs...))
	return nil
}

func (w *workload) getEarlier(ctx context.Context, m member) error {
	revision := w.recentRevision()
	reply, err := m.Range(ctx, &pb.RangeRequest{Key: firstKey, RangeEnd: endOfKeys, Revision: revision})
	if err != nil {
		return err
	}
	w.history.Read("a range on "+m.name, revision, w.keys, eventsOf(reply.Kvs...))
	return nil
}

func (w *workload) recentRevision() int64 { return max(w.history.Latest()-rand.Int64N(20), 1) }

func (w *workload) compact(ctx context.Context, m member) error {
	revision := oneOf(w.history.Latest(), w.history.Latest(), w.recentRevision())
	if revision <= w.history.Compacted() {
		return w.get(ctx, m)
	}
	w.history.Compacting(revision)
	_, err := m.Compact(ctx, &pb.CompactionRequest{Revision: revision})
	return err
}

func (w *workload) defragment(ctx context.Context, m member) error {
	_, err := m.Defragment(ctx, &pb.DefragmentRequest{})
	return err
}
