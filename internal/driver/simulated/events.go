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
	restarted
	logged
	diskChanged
	diskWritten
	diskSynced
	diskFailed
	diskDamaged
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
	faultsSet:      "the faults become",
	started:        "starts a loop",
	ended:          "closes a loop",
	turned:         "runs timers or queued functions",
	offloadEnded:   "ends an offload",
	crashed:        "crashes",
	stalled:        "stalls for",
	partitioned:    "is partitioned",
	blocked:        "is blocked",
	linkFaultsSet:  "gets the faults",
	restarted:      "starts again",
	logged:         "",
	diskChanged:    "has its disk",
	diskWritten:    "writes %d bytes to",
	diskSynced:     "syncs",
	diskFailed:     "fails to",
	diskDamaged:    "loses unsynced changes to",
	linkReset:      "has its connections reset",
	clockStepped:   "steps its clock by",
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
