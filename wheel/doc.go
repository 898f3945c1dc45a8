// Package wheel is a hierarchical timing wheel: a set of values, each with a
// deadline, that hands them back in order as they fall due. Adding, moving and
// cancelling take constant time however many entries there are.
//
// A wheel is only a data structure. It has no clock, lock or goroutine: times
// are offsets from a zero that the caller picks, and one goroutine at a time
// may use it. Pick it to build timers into a loop of your own. For timers that
// fire by themselves and may be used from any goroutine, pick package timer.
package wheel
