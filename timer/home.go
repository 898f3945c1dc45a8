package timer

// A home is where a processor puts new tasks, so that a shard's memory tends
// to stay in one cache.
type home struct{ shard *shard }

// lockHome locks a shard for new tasks. A caller who finds its home busy takes
// another, and waits only if it finds them all busy.
func (s *Service) lockHome() *shard {
	h, ok := s.homes.Get().(*home)
	if !ok {
		// A wheel keeps its memory, so after an idle time it is best to use the same one.
		h = &home{&s.shards[0]}
	}
	sh := s.lockFor(h)
	s.homes.Put(h)
	return sh
}

// lockFor moves h only from a shard that is another's home too. Moving whenever a
// Cancel holds the lock would spread a processor's tasks over all shards, and
// cancelling those would make the other processors move too.
func (s *Service) lockFor(h *home) *shard {
	if h.shard.lastHome.Load() == h {
		if h.shard.spin() {
			return h.shard
		}
		return s.lockAnother()
	}
	if !h.shard.mu.TryLock() {
		h.shard = s.lockAnother()
	}
	h.shard.lastHome.Store(h)
	return h.shard
}

func (s *Service) lockAnother() *shard {
	for tries := len(s.shards); ; tries-- {
		sh := &s.shards[s.rotation.Add(1)%uint32(len(s.shards))]
		if tries == 0 {
			sh.mu.Lock()
			return sh
		}
		if sh.mu.TryLock() {
			return sh
		}
	}
}

// lock takes the lock for a user's call. A Mutex does not spin while other
// goroutines are ready to run, and a caller that it parks is likely to wake on
// another processor, away from its tasks.
func (sh *shard) lock() {
	if !sh.spin() {
		sh.mu.Lock()
	}
}

// spin tries for the lock for about a microsecond, which outlasts another's
// Start or Cancel, and reports whether it got it.
func (sh *shard) spin() bool {
	for range 2000 {
		if sh.mu.TryLock() {
			return true
		}
	}
	return false
}
