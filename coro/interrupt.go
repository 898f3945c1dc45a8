package coro

// Interrupt is a Cancel that a later call with nil takes back.
func (h *handle) Interrupt(cause error) {
	c := (*Co)(h)
	c.interrupted = cause
	if cause != nil {
		c.wakeNextTurn()
	}
}

// Endure is Suspend, but takes no notice of Interrupt.
func (h *handle) Endure() error {
	h.enduring = true
	defer func() { h.enduring = false }()
	return h.Suspend()
}

// Park is Suspend, but waits even if there is a cause.
func (h *handle) Park() { (*Co)(h).park() }
