// Package protocol has the messages between a simulated program's runtime and
// the simulated kernel in the test's process. Both sides compile this file.
//
// The program sends a [Request] and stands still until it has the [Reply]. So
// only one of the two ever runs, and the kernel may read and write the program's
// memory meanwhile.
package protocol

// The real descriptors on which the program reads replies and writes requests.
const (
	Replies  = 3
	Requests = 4
)

// Request is a system call, or one of the calls below.
type Request struct {
	Trap uintptr
	Args [6]uintptr
	Now  int64 // the program's monotonic clock, which work moves on
	// Points counts those that the program has passed since it started.
	Points uint64
	// Caller stands for the goroutine. It is 0 if the call comes from a place where
	// no other goroutine can run, so that the whole process must wait.
	Caller uintptr
}

// The calls that only the runtime makes.
const (
	// Hello is the first. Its arguments are the address of the [Settings] to fill
	// in, that of ScratchSize spare bytes, and that of the function which makes
	// real system calls.
	Hello = 1<<20 + iota
	// Started says that signal handlers are in place, and no package has run yet.
	Started
	// Idle waits for events, up to the time in its first argument; 0 means for ever.
	// Its second argument is 1 if some goroutine is in the middle of its work.
	Idle
	// Watch asks for Ready events of a descriptor, with a token.
	Watch
	// Result answers the operations Real and Stacks with a value and an error number.
	Result
	// Unhandled asks for what a signal does to a Go program that has not asked for
	// it. If its second argument is 1, the signal must end the process.
	Unhandled
)

// ScratchSize is how many bytes the kernel may use for the arguments of Real.
const ScratchSize = 4096

// Settings decide how a program's goroutines are scheduled. A point is a place
// where a goroutine may be preempted, such as an allocation or an atomic operation.
type Settings struct {
	Seed [32]byte
	Span uint32 // the most points from one preemption to the next
	// One in ShuffleOdds choices of the next goroutine ignores the queue's order.
	ShuffleOdds uint32
	// After one in PauseOdds preemptions the goroutine stays off the processor, for
	// up to Pause nanoseconds.
	PauseOdds uint32
	Pause     int64
	// SpinTicks is how many SIGVTALRM may arrive with no point between them.
	SpinTicks uint32
	// HeapMinimum is the size below which the heap is not collected.
	HeapMinimum uint64
}

// Op says what the program does with a reply.
type Op uint32

// The operations.
const (
	Done   Op = iota // the call returns Value, or fails with Errno
	Wait             // the goroutine waits for a Wake event, and then repeats the call
	Real             // the program makes the real system call Value with Args, and sends Result
	Stacks           // the program prints its goroutines, changes nothing, and sends Result
)

// Reply is sent without the Events beyond Count. Only Idle gets any.
type Reply struct {
	Op           Op
	Count        uint32
	Value, Errno uintptr
	Args         [6]uintptr
	Now          int64  // the monotonic clock must read this at least
	Wall         int64  // what the wall clock adds to the monotonic one
	PointTime    int64  // the nanoseconds that each point takes from now on
	Quantum      uint64 // after how many more points a busy program asks for events
	Horizon      int64  // an idle program moves its clock this far without asking
	Events       [128]Event
}

// Event is news for the runtime.
type Event struct {
	Kind  EventKind
	Flags uint32
	Token uintptr
}

// EventKind says what an event's token and flags mean.
type EventKind uint32

// The kinds of event.
const (
	Ready  EventKind = iota // the token is Watch's, and the flags are epoll's
	Wake                    // the token is a request's Caller
	Signal                  // the flags are the signal's number
)
