package engine

import "time"

// sweep lets time pass in the ledger, until the engine stops.
func (e *Engine) sweep() {
	for timer := time.NewTimer(0); ; {
		select {
		case <-e.Done():
			return
		case <-timer.C:
			timer.Reset(e.ledger.Sweep(time.Now()))
		}
	}
}
