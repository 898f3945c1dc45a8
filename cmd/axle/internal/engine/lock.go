package engine

// A chanMutex is a mutex that may be held while waiting for a loop. Unlike a
// wait for a sync.Mutex, a wait for it lets a simulation's time pass.
type chanMutex chan struct{}

func (m chanMutex) Lock()   { m <- struct{}{} }
func (m chanMutex) Unlock() { <-m }
