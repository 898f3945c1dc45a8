package timer

import (
	"fmt"
	"math/bits"
	"time"
)

// idsPerLock bounds how long a batch that need not be atomic holds its locks.
const idsPerLock = 256

// StartBatch starts all of the tasks or, if it returns an error, none. Their
// delays count from the same instant, and their IDs are in the same order. Like
// the other batch methods it is cheaper for each task than single calls, since
// it reads the clock once and takes few locks. Any goroutine may call it.
func (s *Service) StartBatch(tasks []Task) ([]ID, error) {
	if err := checkAll(tasks); err != nil {
		return nil, err
	}
	now, ids := s.now(), make([]ID, len(tasks))
	sh := s.lockHome()
	defer sh.mu.Unlock()
	if sh.closed() {
		return nil, ErrClosed
	}
	for i := range tasks {
		e, at := tasks[i].entry(now)
		id, err := sh.add(at, e)
		if err != nil {
			for _, started := range ids[:i] {
				sh.wheel.Cancel(sh.local(started))
			}
			return nil, err
		}
		ids[i] = id
	}
	return ids, nil
}

// RegisterBatch registers tasks[i] under the reserved ids[i]: all of them or,
// if it returns an error, none. Any goroutine may call it.
func (s *Service) RegisterBatch(ids []ID, tasks []Task) error {
	if len(ids) != len(tasks) {
		return fmt.Errorf("%w: %d IDs for %d tasks", ErrInvalid, len(ids), len(tasks))
	}
	if err := checkAll(tasks); err != nil {
		return err
	}
	now := s.now()
	defer s.unlockShards(s.lockShards(ids))
	if err := s.claimAll(ids); err != nil {
		return err
	}
	for i, id := range ids {
		e, at := tasks[i].entry(now)
		s.shardOf(id).insert(id, at, e)
	}
	return nil
}

// CancelBatch is Cancel for each ID, and returns how many it cancelled. Any
// goroutine may call it.
func (s *Service) CancelBatch(ids []ID) int {
	return s.count(ids, func(sh *shard, i int) bool { return sh.cancel(ids[i]) })
}

// PostponeBatch is Postpone for each ID, and returns how many it postponed. Any
// goroutine may call it.
func (s *Service) PostponeBatch(ids []ID, d time.Duration) int {
	now := s.now()
	return s.count(ids, func(sh *shard, i int) bool { return sh.postpone(ids[i], now, d) != nil })
}

// PostponeEach is PostponeBatch with delays[i] for ids[i]. If their lengths
// differ it postpones nothing, and returns an error that wraps ErrInvalid. Any
// goroutine may call it.
func (s *Service) PostponeEach(ids []ID, delays []time.Duration) (int, error) {
	if len(ids) != len(delays) {
		return 0, fmt.Errorf("%w: %d IDs for %d delays", ErrInvalid, len(ids), len(delays))
	}
	now := s.now()
	return s.count(ids, func(sh *shard, i int) bool { return sh.postpone(ids[i], now, delays[i]) != nil }), nil
}

func checkAll(tasks []Task) error {
	for i := range tasks {
		if err := tasks[i].check(); err != nil {
			return inBatch(err, i)
		}
	}
	return nil
}

func inBatch(err error, i int) error { return fmt.Errorf("%w (index %d of the batch)", err, i) }

// claimed marks a reserved entry that a batch has named already.
var claimed = new(series)

// claimAll checks that the IDs are reserved and distinct. It needs their locks.
func (s *Service) claimAll(ids []ID) error {
	for i, id := range ids {
		if err := s.shardOf(id).claim(id); err != nil {
			for _, id := range ids[:i] {
				sh := s.shardOf(id)
				sh.wheel.Value(sh.local(id)).series = nil
			}
			return inBatch(err, i)
		}
	}
	return nil
}

func (sh *shard) claim(id ID) error {
	if sh.closed() {
		return ErrClosed
	}
	e := sh.wheel.Value(sh.local(id))
	if _, inserted := sh.wheel.Deadline(sh.local(id)); inserted || e == nil {
		return notReserved(id)
	}
	if e.series == claimed {
		return fmt.Errorf("%w: ID %d is given twice", ErrInvalid, id)
	}
	e.series = claimed
	return nil
}

// count calls do for each index of ids, with that ID's shard locked, and
// returns how often it reported true.
func (s *Service) count(ids []ID, do func(sh *shard, i int) bool) int {
	n := 0
	for start := 0; start < len(ids); start += idsPerLock {
		piece := ids[start:min(start+idsPerLock, len(ids))]
		locked := s.lockShards(piece)
		for i, id := range piece {
			if do(s.shardOf(id), start+i) {
				n++
			}
		}
		s.unlockShards(locked)
	}
	return n
}

// A shardSet has a bit for each shard.
type shardSet uint64

// lockShards locks the shards of ids, in rising order so that batches cannot deadlock.
func (s *Service) lockShards(ids []ID) shardSet {
	var set shardSet
	for _, id := range ids {
		set |= 1 << s.shardOf(id).tag.shard()
	}
	for rest := uint64(set); rest != 0; rest &= rest - 1 {
		s.shards[bits.TrailingZeros64(rest)].lock()
	}
	return set
}

func (s *Service) unlockShards(set shardSet) {
	for rest := uint64(set); rest != 0; rest &= rest - 1 {
		s.shards[bits.TrailingZeros64(rest)].mu.Unlock()
	}
}
