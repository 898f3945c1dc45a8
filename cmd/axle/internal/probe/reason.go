package probe

import "slices"

// Reason says why a probe did not pass.
type Reason uint8

// The reasons. Those from DNS to Condition are the target's failures. The last three
// say nothing about the target, and must not change its health.
const (
	None        Reason = iota // the probe passed
	DNS                       // the name has no usable address
	Refused                   // nothing listens there
	Unreachable               // no route, or no such socket or file
	Timeout                   // the deadline passed
	TLS                       // the handshake or the certificate failed, or TLS was against the module's rule
	Closed                    // the peer hung up early
	Rejected                  // a reject pattern matched
	Mismatch                  // the answer was not the expected one
	Status                    // an HTTP status or version that is not valid
	Auth                      // the credentials were refused
	Limit                     // a line, body or chain of redirects was too long
	Parse                     // the target's address or its answer makes no sense
	Condition                 // the probe passed, and a condition of its check holds

	Local      // the poller's own trouble: no descriptor, source port or worker, or a secret that it cannot read
	Canceled   // Cancel, or the loop's Close
	NotAllowed // the module may not probe the target, so nothing was sent
)

var reasonNames = [...]string{
	None: "", DNS: "dns", Refused: "refused", Unreachable: "unreachable", Timeout: "timeout", TLS: "tls",
	Closed: "closed", Rejected: "rejected", Mismatch: "mismatch", Status: "status", Auth: "auth",
	Limit: "limit", Parse: "parse", Condition: "condition", Local: "local", Canceled: "canceled", NotAllowed: "not_allowed",
}

// String returns the value of the reason label, which is empty for None.
func (r Reason) String() string { return reasonNames[r] }

// ReasonNamed is the reverse of String. It returns None for a name that it does not know.
func ReasonNamed(name string) Reason { return Reason(max(slices.Index(reasonNames[:], name), 0)) }

// OfTarget reports whether r is a failure of the target.
func (r Reason) OfTarget() bool { return r != None && r < Local }
