package trace

// Kind says what happened in an event.
type Kind uint8

// The kinds of event, which phrases explains.
const (
	FaultsSet Kind = iota
	Started
	Ended
	Turned
	OffloadEnded
	Crashed
	Stalled
	Partitioned
	Blocked
	LinkFaultsSet
	LinkReset
	Restarted
	Logged
	DiskChanged
	DiskWritten
	DiskSynced
	DiskFailed
	DiskDamaged
	Healed
	ClockStepped
	ProcessStarted
	Bound
	Dialled
	Connected
	Accepted
	Refused
	Wrote
	Delivered
	Read
	ShutDown
	SawEnd
	WasReset
	TimedOut
	Closed
	Aborted
	Held
	Lost
	LostBytes
	PluggedIn
	Unplugged
	BacklogFull
	Printed
	ProgramStarted
	ProgramEnded
	Signalled
)

// phrases take an event's size, if they have a verb.
var phrases = [...]string{
	FaultsSet:      "the faults become",
	Started:        "starts a loop",
	Ended:          "closes a loop",
	Turned:         "runs timers or queued functions",
	OffloadEnded:   "ends an offload",
	Crashed:        "crashes",
	Stalled:        "stalls for",
	Partitioned:    "is partitioned",
	Blocked:        "is blocked",
	LinkFaultsSet:  "gets the faults",
	Restarted:      "starts again",
	Logged:         "",
	DiskChanged:    "",
	DiskWritten:    "writes %d bytes to",
	DiskSynced:     "syncs",
	DiskFailed:     "fails to",
	DiskDamaged:    "loses unsynced changes to",
	LinkReset:      "has its connections reset",
	ClockStepped:   "steps its clock by",
	ProcessStarted: "starts a process",
	Healed:         "is healed",
	Bound:          "listens",
	Dialled:        "dials",
	Connected:      "is connected",
	Accepted:       "is accepted",
	Refused:        "is refused",
	Wrote:          "writes %d bytes",
	Delivered:      "is reached by %d bytes",
	Read:           "reads %d bytes",
	ShutDown:       "ends its output",
	SawEnd:         "is reached by the end of the stream",
	WasReset:       "is reset",
	TimedOut:       "gives its peer up",
	Closed:         "closes",
	Aborted:        "closes with a reset",
	Held:           "cannot reach its peer",
	LostBytes:      "loses %d bytes",
	PluggedIn:      "is plugged in",
	Unplugged:      "is unplugged",
	Printed:        "|",
	ProgramStarted: "starts",
	ProgramEnded:   "ends",
	Signalled:      "is sent",
	BacklogFull:    "finds the backlog full",
	Lost:           "loses a datagram of %d bytes",
}
