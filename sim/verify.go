package sim

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"time"
)

// verifyPassed ends the test unless a seed that passed does the same in a new process.
func (s *sweep) verifyPassed(r *run) {
	s.t.Helper()
	_, difference, err := s.repeat(r, 1)
	if err != nil {
		s.t.Fatalf("sim: seed %d could not be run again in a new process: %v", r.replay.seed, err)
	}
	if difference != "" {
		s.t.Fatalf("sim: seed %d does not replay. %s", r.replay.seed, difference)
	}
}

// verifyFailed says so if a seed that failed does something else in a new
// process, and reports whether it fails there too.
func (s *sweep) verifyFailed(r *run) bool {
	o, difference, err := s.repeat(r, 0)
	if err != nil {
		fmt.Fprintf(s.t.Output(), "Whether the seed replays is not known. It could not be run again in a new process: %v\n", err)
		return false
	}
	if difference != "" {
		fmt.Fprintf(s.t.Output(), "The seed does not replay. %s", difference)
	}
	return o.Passed == 0
}

// repeat runs the seed in a new process, and says how that differs, if it does.
func (s *sweep) repeat(r *run, passed uint64) (o outcome, difference string, err error) {
	ctx, cancel := s.limited(time.Minute + 10*time.Since(r.began))
	defer cancel()
	var k task
	if r.events != nil {
		k.events = r.events.file.Name() + ".again"
		defer func() { _ = os.Remove(k.events) }() // It is temporary anyway.
	}
	o, err = s.runAlone(ctx, r.replay, k)
	if err != nil || o.Passed == passed && o.Digest == r.digest {
		return o, "", err
	}
	difference = fmt.Sprintf("In a new process it %s, with ", []string{"fails", "passes"}[o.Passed])
	switch {
	case o.Digest == r.digest:
		difference += "the same history. Look for state that outlives a run.\n"
	case r.events == nil:
		difference += "another history. $" + verifyVariable + "=1 shows the first event that differs.\n"
	default:
		difference += "another history.\n" + firstDifference(r.events.file.Name(), k.events)
	}
	if !r.world.replays() {
		difference += "The goroutines of World.Go replay only under: " + simtestCommand + "\n"
	}
	return o, difference, nil
}

// eventLog is a run's trace in a file. Each line starts with the digest of all
// that came before, which shows a difference in bytes that the words do not.
type eventLog struct {
	t      *testing.T
	file   *os.File
	buffer *bufio.Writer
	digest func() uint64 // nil once the log has ended
}

func newEventLog(t *testing.T) *eventLog {
	file, err := os.CreateTemp("", "axle-sim")
	return startEventLog(t, file, err)
}

func openEventLog(t *testing.T, path string) *eventLog {
	file, err := os.Create(path)
	return startEventLog(t, file, err)
}

func startEventLog(t *testing.T, file *os.File, err error) *eventLog {
	if err != nil {
		t.Fatalf("sim: $%s: %v", verifyVariable, err)
	}
	return &eventLog{t: t, file: file, buffer: bufio.NewWriter(file)}
}

// tee returns a writer that logs a world's events and passes them on to trace, if any.
func (l *eventLog) tee(trace io.Writer, digest func() uint64) io.Writer {
	if l == nil {
		return trace
	}
	l.digest = digest
	if trace == nil {
		return l
	}
	return io.MultiWriter(l, trace)
}

// Write takes one event.
func (l *eventLog) Write(event []byte) (int, error) {
	if l.digest != nil {
		fmt.Fprintf(l.buffer, "%016x %s\n", l.digest(), strings.ReplaceAll(strings.TrimRight(string(event), "\n"), "\n", " "))
	}
	return len(event), nil
}

func (l *eventLog) end() {
	if l == nil {
		return
	}
	fmt.Fprint(l, "    the run ends")
	l.digest = nil
	if err := errors.Join(l.buffer.Flush(), l.file.Close()); err != nil {
		l.t.Errorf("sim: $%s: %v", verifyVariable, err)
	}
}

func (l *eventLog) remove() { _ = os.Remove(l.file.Name()) } // It is temporary anyway.

// firstDifference shows where two event logs part.
func firstDifference(here, there string) string {
	var readers [2]*bufio.Reader
	for i, path := range []string{here, there} {
		file, err := os.Open(path)
		if err != nil {
			return fmt.Sprintf("The events could not be compared: %v\n", err)
		}
		defer file.Close()
		readers[i] = bufio.NewReader(file)
	}
	const shown = 3
	var shared []string
	var previous [2]string
	for {
		digestHere, eventHere := nextEvent(readers[0])
		digestThere, eventThere := nextEvent(readers[1])
		if digestHere != digestThere || digestHere == "" {
			return describeDifference(shared, previous, [2]string{eventHere, eventThere})
		}
		shared = append(shared[max(len(shared)-shown+1, 0):], previous[0])
		previous = [2]string{eventHere, eventThere}
	}
}

func nextEvent(r *bufio.Reader) (digest, event string) {
	line, _ := r.ReadString('\n') // The end of a log is an empty event.
	digest, event, _ = strings.Cut(line, " ")
	return digest, event
}

// describeDifference takes the events with which the digests parted, and the next ones.
func describeDifference(shared []string, parting, next [2]string) string {
	var text strings.Builder
	section(&text, "Both runs have", strings.Join(shared, ""))
	if parting[0] == parting[1] {
		section(&text, "The first event that differs, in its bytes or in the work that follows it", parting[0])
		parting = next
	}
	if parting[0] != parting[1] {
		section(&text, "Then this process has", parting[0])
		section(&text, "And the new process has", parting[1])
	}
	return text.String()
}
