package engine

// A turnLock is a mutex that may be held while waiting for a loop. Unlike a
// wait for a sync.Mutex, a wait for it lets a simulation's time pass.
type turnLock chan struct{}

func (l turnLock) Lock()   { l <- struct{}{} }
func (l turnLock) Unlock() { <-l }
