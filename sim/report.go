package sim

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// Logf puts a line into a host's history, for the report of a failure, the trace
// and the timeline. It is no part of the digest. Any goroutine may call it.
func (w *World) Logf(host, format string, args ...any) {
	m := w.net.Find(host)
	if m == nil {
		w.t.Helper()
		w.t.Errorf("sim: Logf: there is no host %q", host)
		return
	}
	m.Log(fmt.Sprintf(format, args...))
}

// report explains the run's failure, once.
func (r *run) report(out io.Writer) {
	if r.reported {
		return
	}
	r.reported = true
	w := r.world
	fmt.Fprintln(out, r.replay.verdict())
	if r.replay.faults != nil && len(w.chaos.injected) > 0 {
		section(out, "What $"+faultsVariable+" kept of Chaos", strings.Join(w.chaos.describe(), "\n")+"\n")
	}
	section(out, "The faults", w.net.History.Injected())
	section(out, "The last events", w.net.History.Recent())
	section(out, "Coroutines that still wait", w.waitingCoroutines())
	section(out, "What programs asked for, and the simulator lacks", tally(slices.Clone(w.programs.lacked)))
	section(out, "The programs replay with", tally(w.programs.machines()))
	if path := r.replay.timelinePath(); path != "" {
		if err := r.draw(path); err != nil {
			fmt.Fprintf(out, "The timeline could not be written to $%s: %v\n", timelineVariable, err)
		} else {
			section(out, "The timeline", "    "+path+"\n")
		}
	}
	section(out, "Replay it with", fmt.Sprintf("    %s\n", r.replay))
	if len(w.programs.built) > 0 && r.stopper == nil {
		fmt.Fprintf(out, "With %s=host@time and -v, the replay stops there for a debugger.\n", stopVariable)
	}
	if !w.replays() {
		fmt.Fprintln(out, "Its goroutines replay, and its faults shrink, only under:", simtestCommand)
	}
}

func (w *World) replays() bool { return !w.hasProcesses || Exact() }

func section(out io.Writer, title, body string) {
	if body != "" {
		fmt.Fprintf(out, "%s:\n%s", title, body)
	}
}

func (w *World) waitingCoroutines() string {
	var all []string
	for _, l := range w.loops {
		for _, c := range l.Coroutines() {
			all = append(all, l.host+": "+c)
		}
	}
	return tally(all)
}

// tally lists each distinct line once, with a count.
func tally(lines []string) string {
	const most = 30
	counts := map[string]int{}
	distinct := slices.DeleteFunc(lines, func(line string) bool {
		counts[line]++
		return counts[line] > 1
	})
	var text strings.Builder
	for _, line := range distinct[:min(len(distinct), most)] {
		if counts[line] > 1 {
			line += fmt.Sprintf(" (%d of them)", counts[line])
		}
		fmt.Fprintf(&text, "    %s\n", line)
	}
	if len(distinct) > most {
		fmt.Fprintf(&text, "    and %d more\n", len(distinct)-most)
	}
	return text.String()
}

var unsafeInFileNames = regexp.MustCompile(`[^\pL\pN_-]+`)

// timelinePath returns where the run is to be drawn, if anywhere.
func (r replay) timelinePath() string {
	const longest = 200
	folder := os.Getenv(timelineVariable)
	if folder == "" {
		return ""
	}
	name := unsafeInFileNames.ReplaceAllString(r.test, "-")
	name = fmt.Sprint(strings.ToValidUTF8(name[:min(len(name), longest)], ""), "-", r.seed)
	if r.faults != nil {
		name += "-shrunk"
	}
	if !filepath.IsAbs(folder) {
		folder = filepath.Join(startingFolder, folder)
	}
	return filepath.Join(folder, name+".html")
}

func (r *run) draw(path string) error {
	t := r.world.net.History.Timeline(r.world.net.Names())
	t.Title, t.Replay = fmt.Sprintf("%s failed with seed %d", r.replay.test, r.replay.seed), r.replay.String()
	var page bytes.Buffer
	if err := t.Write(&page); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return os.WriteFile(path, page.Bytes(), 0o666)
}
