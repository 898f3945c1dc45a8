//go:build linux && (amd64 || arm64)

package program

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/axle/axle/internal/sim/bridge"
	"github.com/axle/axle/internal/sim/trace"
)

// keptOutput is how much of the latest output a process keeps at least.
const keptOutput = 4 << 20

// output is both standard output and standard error.
type output struct {
	latest []byte
	lines  *trace.Output
}

// noInput is standard input.
type noInput struct{}

func (p *Process) openStandardFiles() {
	p.output.lines = p.Host.World.History.Output(p.Host.Label)
	// An empty table has room for them.
	_, _ = p.Files.Open(noInput{}, unix.S_IFIFO, unix.O_RDONLY)
	_, _ = p.Files.Open(&p.output, unix.S_IFIFO, unix.O_WRONLY)
	_, _ = p.Files.Open(&p.output, unix.S_IFIFO, unix.O_WRONLY)
}

// Output returns the latest of what the process has printed.
func (p *Process) Output() string { return string(p.output.latest) }

func (o *output) Write(c *bridge.Call, b []byte) (int, error) {
	w := c.Host.World
	if c.FromGoroutine() { // The runtime's reports may show addresses on the thread's own stack.
		w.History.Mix(trace.Checksum(b))
	}
	o.print(w.Elapsed(), b)
	return len(b), nil
}

func (o *output) print(at time.Duration, b []byte) {
	o.lines.Write(at, b)
	o.latest = append(o.latest, b...)
	if len(o.latest) > 2*keptOutput {
		o.latest = append(o.latest[:0], o.latest[len(o.latest)-keptOutput:]...)
	}
}

func (*output) Read(*bridge.Call, int) ([]byte, error) { return nil, unix.EBADF }
func (*output) Close()                                 {}

func (noInput) Read(*bridge.Call, int) ([]byte, error)  { return nil, nil }
func (noInput) Write(*bridge.Call, []byte) (int, error) { return 0, unix.EBADF }
func (noInput) Close()                                  {}
