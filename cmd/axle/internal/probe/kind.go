package probe

import (
	"iter"
	"net/url"
	"time"

	"github.com/axle/axle/cmd/axle/internal/setting"
)

// Table lists the kinds of prober by name. Each function returns empty settings.
type Table map[string]func() Kind

// Kind is a prober with the settings of one module: a pointer to a struct, which
// is filled from the module's block of the prober's name. It does not change
// after Verify, so any goroutine may use it.
type Kind interface {
	setting.Defaulter
	setting.Verifier

	// Reach says what the prober's targets are.
	Reach() Reach

	// Endpoint returns the host and port that a probe of target dials, which
	// allow_targets is judged on, or else why the target can never be probed.
	Endpoint(target string) (host, port string, err error)

	// AdmitHostname returns why the module cannot send hostname in place of the
	// target's own, as the rest of a sentence about the module, or nil.
	AdmitHostname(hostname string, allowed func(host string) bool) error

	// HoldsSecret reports whether probes send their target a password, a token or the like.
	// Such a module probes only what its checks list, and what allow_targets or --allow-targets allows.
	HoldsSecret() bool

	// Labels returns the names of labels that its samples may have, and so a check may not set.
	Labels() []string

	// Open returns the prober for one loop. It may be called off the loop, and does no I/O.
	Open(env *Env, m *Module) Prober
}

// Reach is what a prober's targets are.
type Reach uint8

// The reaches.
const (
	Network Reach = iota // hosts
	Socket               // this machine's sockets, by their paths
	Files                // this machine's files, which only a check may name
)

// Module is a Kind with its name.
type Module struct {
	Name string
	Kind Kind

	// Digest is the same for two modules with the same name and settings, so it
	// tells whether a reload changed this one. It is empty for a module that one request made.
	Digest string
}

// What a Kind may also be.
type (
	// Lenient is a Kind whose mistakes disable their module, and do not fail the file.
	Lenient interface{ Lenient() }

	// Guarded is a Kind whose secrets --allow-targets does not cover. Only the module's own allow_targets does.
	Guarded interface{ Guarded() }

	// IgnoresHostname is a Kind that admits a hostname and does nothing with it, as blackbox_exporter's does.
	IgnoresHostname interface{ IgnoresHostname() }

	// Slow is a Kind that needs more than the usual time where a module sets none.
	Slow interface{ DefaultTimeout() time.Duration }

	// Costly is a Kind whose probes take milliseconds of CPU time. Pace is the least time
	// between the first runs of new targets on a loop, so that a start does not overload it.
	Costly interface{ Pace() time.Duration }

	// Documented is a Kind whose settings define metrics. It yields the name of
	// each and its help text, which loading makes the same in every module.
	Documented interface {
		HelpTexts() iter.Seq2[string, *string]
	}

	// AuthChooser is a Kind with named credentials. WithAuth returns the same settings
	// with other credentials, and a text that changes whenever those credentials do.
	AuthChooser interface {
		WithAuth(name string) (kind Kind, digest string, err error)
	}

	// Exporter is a Kind that stands in for an exporter, on a route of its own and with that exporter's files.
	// Export returns the module that a request asks for. Redacted shows the files without secrets, or is nil.
	Exporter interface {
		Export(query url.Values) (Module, error)
		Redacted() []byte
	}

	// Timestamped is a Kind whose counters carry the time at which they were read.
	Timestamped interface{ Timestamped() }

	// Predictable is a Kind that knows the names of its metrics. Gives reports whether a probe may have a sample of one.
	Predictable interface{ Gives(metric string) bool }

	// Demanding is a Kind that needs something of the machine. Preflight says what is missing, for the log.
	Demanding interface{ Preflight() error }
)

// Prober probes the targets of one module, on one loop.
type Prober interface {
	// Probe runs in r.Co, and returns nil if the target passes. Once the deadline
	// has passed or the probe is cancelled, every wait returns an error.
	Probe(r *Run) error
}

// Func is a function as a Prober.
type Func func(*Run) error

// Probe calls f.
func (f Func) Probe(r *Run) error { return f(r) }

// What a Prober may also be.
type (
	// Holder is a Prober that keeps something for each target, from run to run. Any goroutine may call Hold.
	Holder interface{ Hold(target string) Held }

	// Held is what a Holder keeps. backSoon says that the same target is likely to be held again.
	Held interface{ Release(backSoon bool) }

	// Starter is a Prober that can do without a coroutine. Start begins a probe
	// that ends with r.Finish, or returns nil to have Probe called instead.
	Starter interface{ Start(r *Run) Stopper }

	// Stopper is a probe that Start began. Stop is called at its deadline or when it is cancelled, and must call Finish.
	Stopper interface{ Stop(cause error) }
)
