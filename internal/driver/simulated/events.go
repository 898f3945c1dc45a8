package simulated

type kind uint8

const (
	faultsSet kind = iota
	started
	ended
	turned
	offloadEnded
	crashed
	stalled
	partitioned
	blocked
	linkFaultsSet
	linkReset
	healed
	clockStepped
	processStarted
	bound
	dialled
	connected
	accepted
	refused
	wrote
	delivered
	read
	shutDown
	sawEnd
	wasReset
	timedOut
	closed
	aborted
	held
	lost
	lostBytes
	pluggedIn
	unplugged
)

// phrases take an event's size, if they have a verb.
var phrases = [...]string{
	faultsSet:      "the faults change",
	started:        "starts a loop",
	ended:          "closes a loop",
	turned:         "runs timers or queued functions",
	offloadEnded:   "ends an offload",
	crashed:        "crashes",
	stalled:        "stalls",
	partitioned:    "is partitioned",
	blocked:        "is blocked",
	linkFaultsSet:  "gets faults of its own",
	linkReset:      "has its connections reset",
	clockStepped:   "steps its clock",
	processStarted: "starts a process",
	healed:         "is healed",
	bound:          "listens",
	dialled:        "dials",
	connected:      "is connected",
	accepted:       "is accepted",
	refused:        "is refused",
	wrote:          "writes %d bytes",
	delivered:      "is reached by %d bytes",
	read:           "reads %d bytes",
	shutDown:       "ends its output",
	sawEnd:         "is reached by the end of the stream",
	wasReset:       "is reset",
	timedOut:       "gives its peer up",
	closed:         "closes",
	aborted:        "closes with a reset",
	held:           "cannot reach its peer",
	lostBytes:      "loses %d bytes",
	pluggedIn:      "is plugged in",
	unplugged:      "is unplugged",
	lost:           "loses a datagram of %d bytes",
}
