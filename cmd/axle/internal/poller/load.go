package poller

import (
	"cmp"
	"crypto/x509"
	"fmt"
	"io"
	"strings"

	"github.com/axle/axle"
	"github.com/axle/axle/cmd/axle/internal/config"
	"github.com/axle/axle/cmd/axle/internal/engine"
)

// An InputError is a mistake in a file or a flag, which trying again will not mend.
type InputError struct{ error }

// Unwrap returns the mistake.
func (e InputError) Unwrap() error { return e.error }

// load reads a configuration and logs its warnings.
func load(path string, o EngineOptions) (*config.Config, error) {
	c, err := loadWithSNMP(path, o)
	if err != nil {
		return nil, InputError{err}
	}
	c.SetFallback(o.AllowTargets)
	for _, warning := range c.Warnings {
		o.Logger.Warn(warning.Message, "file", warning.File, "line", warning.Line)
	}
	return c, nil
}

// Validate loads a configuration and its target files, and says what is in it. With strict, a warning is an error.
func Validate(path string, o EngineOptions, strict bool, out io.Writer) error {
	c, err := load(path, o)
	if err != nil {
		return err
	}
	name := cmp.Or(path, strings.Join(o.SNMP.Files, ", "))
	if strict && len(c.Warnings) > 0 {
		return InputError{fmt.Errorf("%s has %s, and --config.strict allows none", name, plural(len(c.Warnings), "warning"))}
	}
	if path == "" {
		fmt.Fprintln(out, name, "is valid")
		return nil
	}
	fmt.Fprintf(out, "%s is valid: %s, %s, %s\n", path,
		plural(len(c.Modules), "module"), plural(len(c.Checks), "check"), plural(countTargets(c), "target"))
	return nil
}

func countTargets(c *config.Config) (n int) {
	for _, check := range c.Checks {
		n += len(check.Targets)
	}
	return n
}

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

// EngineOptions are the engine's options, and how to make its loops if they give none.
type EngineOptions struct {
	engine.Options
	LoopCount int // 0: one for each of GOMAXPROCS
	Backend   axle.Backend

	AllowTargets config.AllowList // for modules that send a secret and have no list of their own
	SNMP         SNMPOptions
}

func (o EngineOptions) start(c *config.Config) (_ *engine.Engine, err error) {
	// Go keeps whatever it gets of the roots at first use, so they are read while descriptors are plenty.
	_, _ = x509.SystemCertPool() // A probe that needs them reports a failure.
	if o.Loops == nil {
		o.Loops, err = engine.NewLoops(o.LoopCount, o.Backend, o.Logger)
		if err != nil {
			return nil, err
		}
	}
	return engine.Start(c, o.Options)
}
