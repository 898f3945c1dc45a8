package sim

import "os"

// Signal sends a signal to a host: each function that its loops have given to
// OnSignal for it is called on the loop's next turn. A signal that nothing waits
// for is dropped, so use [World.Crash] to kill a host. Call it from the test or a
// loop's callback.
func (w *World) Signal(host string, s os.Signal) {
	w.t.Helper()
	m := w.machine(host)
	for _, l := range w.loops {
		if w.net.Find(l.host) == m {
			l.Signal(s)
		}
	}
}
