package sim

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
)

// exitNotice names the seed if the test binary ends in the middle of a run. Without
// simtest nothing in this process hears of os.Exit or of a fatal error of the
// runtime, so a shell prints the last line that it was sent, once its input ends.
type exitNotice struct {
	shell *exec.Cmd
	input io.WriteCloser // nil until the shell runs, and for good if there is none
}

const printLastLine = `while read -r line; do last=$line; done; printf %b "$last" >&2`

// prepare is for a run that has processes, whose libraries may end the binary.
func (n *exitNotice) prepare(r replay) {
	if n.shell == nil {
		n.shell = exec.Command("/bin/sh", "-c", printLastLine)
		n.shell.Stderr = os.Stderr
		if input, err := n.shell.StdinPipe(); err == nil && n.shell.Start() == nil {
			n.input = input
		}
	}
	n.set(fmt.Sprintf("\nsim: the test binary ended during seed %d, which calls World.Go.\n"+
		"Such a process cannot call os.Exit, log.Fatal or signal.Notify. Run code that does as a program, with World.Exec.\n"+
		"For the stack, and a seed that replays, use: %s\n", r.seed, simtestCommand))
}

func (n *exitNotice) set(text string) {
	if n.input != nil {
		fmt.Fprintln(n.input, strings.ReplaceAll(text, "\n", `\n`))
	}
}

func (n *exitNotice) close() {
	if n.input != nil {
		n.set("")
		_ = n.input.Close() // The shell has nothing left to say.
		_ = n.shell.Wait()  // likewise
	}
}
