package sim

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
)

// lastWords names the seed if the test binary ends in the middle of a run. Without
// simtest nothing in this process hears of os.Exit or of a fatal error of the
// runtime, so a shell prints the last line that it was sent, once its input ends.
type lastWords struct {
	shell *exec.Cmd
	input io.WriteCloser // nil until the shell runs, and for good if there is none
}

const printLastLine = `while read -r line; do last=$line; done; printf %b "$last" >&2`

// prepare is for a run that has processes, whose libraries may end the binary.
func (l *lastWords) prepare(r replay) {
	if l.shell == nil {
		l.shell = exec.Command("/bin/sh", "-c", printLastLine)
		l.shell.Stderr = os.Stderr
		if input, err := l.shell.StdinPipe(); err == nil && l.shell.Start() == nil {
			l.input = input
		}
	}
	l.set(fmt.Sprintf("\nsim: the test binary ended during seed %d, which calls World.Go.\n"+
		"Such a process cannot call os.Exit, log.Fatal or signal.Notify. Run code that does as a program, with World.Exec.\n"+
		"For the stack, and a seed that replays, use: %s\n", r.seed, simtestCommand))
}

func (l *lastWords) set(text string) {
	if l.input != nil {
		fmt.Fprintln(l.input, strings.ReplaceAll(text, "\n", `\n`))
	}
}

func (l *lastWords) close() {
	if l.input != nil {
		l.set("")
		_ = l.input.Close() // The shell has nothing left to say.
		_ = l.shell.Wait()  // likewise
	}
}
