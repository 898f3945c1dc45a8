package axle

import "os"

// OnSignal calls fn on the loop whenever the process gets one of the signals, in
// place of their usual effect, until stop is called or the loop has closed. So fn
// can still cut a [Loop.Shutdown] short. Repeats of a signal that come faster than
// the loop takes them may be merged.
//
// It does not keep [Loop.RunUntilIdle] up, and on a loop that is closing it does
// nothing. Under simulation only the World's Signal reaches fn. It panics if no
// signal is given. Call OnSignal and stop on the loop.
func (l *Loop) OnSignal(fn func(os.Signal), signals ...os.Signal) (stop func()) {
	return l.engine().OnSignal(fn, signals)
}
