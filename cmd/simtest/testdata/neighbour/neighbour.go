// Package neighbour is another module of the tested module's workspace.
package neighbour

import "sync"

// Counter loses updates.
type Counter struct {
	mu    sync.Mutex
	Value int
}

// Add lets go of the lock between its read and its write.
func (c *Counter) Add() {
	c.mu.Lock()
	old := c.Value
	c.mu.Unlock()
	c.mu.Lock()
	c.Value = old + 1
	c.mu.Unlock()
}
