package core

import "crypto/rand"

// FillUnpredictable fills b with bytes that nobody can guess. In a simulation they come from the seed.
func (l *Loop) FillUnpredictable(b []byte) {
	if !l.config.simulated() {
		_, _ = rand.Read(b) // It never fails.
		return
	}
	for i := range b {
		b[i] = byte(l.rand.Uint32())
	}
}
