package store

import (
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/axle/axle/cmd/axle/internal/health"
	"github.com/axle/axle/cmd/axle/internal/health/healthtest"
	"github.com/axle/axle/cmd/axle/internal/probe"
)

var update = flag.Bool("update", false, "write the kept file of this format, if there is none")

var (
	passed  = probe.Result{}
	refused = healthtest.Failed(probe.Refused, "connection refused")
)

// A poller is a ledger with its store, and the targets "0", "1" and so on.
type poller struct {
	*Store
	t       testing.TB
	records []*health.Record
}

func start(t testing.TB, folder string, targets int) *poller {
	p := &poller{Store: Open(folder, health.NewLedger(time.Now()), slog.New(slog.DiscardHandler)), t: t}
	p.openRecords(targets)
	return p
}

func (p *poller) openRecords(n int) {
	check := p.ledger.Check(healthtest.Check(p.t, "every: 1h"), time.Now())
	for i := range n {
		p.records = append(p.records, check.Open(fmt.Sprint(i), "", false))
	}
	p.ledger.Settle()
}

func (p *poller) runAll(result probe.Result) {
	for _, r := range p.records {
		r.Add(result, time.Now(), nil)
	}
}

// known describes all that must outlast a restart.
func (p *poller) known() string {
	var text strings.Builder
	for _, r := range p.records {
		s := r.State()
		fmt.Fprintln(&text, r.Name, s.Health, s.Since.UTC().Format(time.TimeOnly), s.Reason, s.Why, s.Blind, s.ResourcesFailed)
		for _, period := range r.Periods(time.Now()) {
			if period.Kind != health.Unwatched && !period.Ongoing {
				fmt.Fprintln(&text, "  past:", period.Kind, period.Start.UTC().Format(time.TimeOnly), period.Length(), period.Reason, period.Why)
			}
		}
		for _, f := range s.Faults() {
			fmt.Fprintln(&text, "  fault:", f.Device, f.Name, f.Since.UTC().Format(time.TimeOnly))
		}
	}
	return text.String()
}

func (p *poller) knows(want string) {
	p.t.Helper()
	if got := p.known(); got != want {
		p.t.Errorf("the ledger holds:\n%.1000s\nwant:\n%.1000s", got, want)
	}
}

func (p *poller) reports(want error) {
	p.t.Helper()
	if err := p.Status().Err; !errors.Is(err, want) {
		p.t.Errorf("the store reports %v, want %v", err, want)
	}
}

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func contents(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return data
}

func folderWith(t testing.TB, data []byte) string {
	folder := t.TempDir()
	must(t, os.WriteFile(filepath.Join(folder, fileName), data, 0o600))
	return folder
}

// afterKill returns what a poller would know if p were killed now.
func (p *poller) afterKill() string {
	next := start(p.t, folderWith(p.t, contents(p.t, p.path)), len(p.records))
	defer next.Close()
	return next.known()
}

func TestChangeIsOnDiskWithinASecondAndNothingElseIsWritten(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := start(t, filepath.Join(t.TempDir(), "not", "there"), 3)
		defer p.Close()
		pass(time.Minute)
		p.runAll(refused)
		pass(saveEvery)
		p.knows(p.afterKill())
		before, err := read(filepath.Join(folderWith(t, contents(t, p.path)), fileName))
		must(t, err)
		batches := p.writer.head.Next
		for range 25 {
			p.runAll(refused)
			pass(time.Second)
		}
		if h := p.writer.head; h.Next != batches || h.Heartbeat.Watched.Sub(before.Heartbeat.Watched) != 2*heartbeatEvery {
			t.Errorf("after 25s without a change the head is %+v", h)
		}
	})
}

// liveThroughEverything gives five targets every kind of thing that is stored.
func liveThroughEverything(p *poller) {
	for _, step := range [][5]probe.Result{
		{passed, passed, healthtest.Fans("xx", 0), passed, refused},
		{passed, refused, healthtest.Fans("hx", 2), {Reason: probe.NotAllowed}, passed},
	} {
		pass(time.Minute)
		for i, result := range step {
			p.records[i].Add(result, time.Now(), nil)
		}
	}
}

const everything = `0 up 00:01:00    0
1 down 00:02:00 refused connection refused  0
  past: 1 00:01:00 1m0s  
2 up 00:01:00    2
  past: 4 00:01:00 1m0s mended Fan 1
  fault: 1U Fan 2 00:01:00
3 unknown 00:02:00   not_allowed 0
  past: 1 00:01:00 1m0s  
4 up 00:02:00    0
  past: 2 00:01:00 1m0s refused connection refused
`

func TestKeptFileOfEachFormatOpensWhole(t *testing.T) {
	for version := 1; version <= formatVersion; version++ {
		kept := fmt.Sprintf("testdata/format-%d.db", version)
		synctest.Test(t, func(t *testing.T) {
			p := start(t, t.TempDir(), 5)
			liveThroughEverything(p)
			p.Close()
			p.knows(everything)
			if _, err := os.Stat(kept); err != nil && *update && version == formatVersion {
				must(t, os.WriteFile(kept, contents(t, p.path), 0o600))
			}
			p = start(t, folderWith(t, contents(t, kept)), 5)
			defer p.Close()
			p.knows(everything)
			p.reports(nil)
		})
	}
}

func TestFileOfANewerReleaseIsLeftAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := filepath.Join(t.TempDir(), fileName)
		w, err := openWriter(path)
		must(t, err)
		w.head.Version++
		must(t, w.commit())
		w.close()
		before := string(contents(t, path))
		p := start(t, filepath.Dir(path), 1)
		p.runAll(refused)
		pass(time.Minute)
		p.Close()
		p.reports(errNewer)
		if string(contents(t, path)) != before {
			t.Error("the file has changed")
		}
	})
}

func TestSecondPollerTakesOverWhenTheFirstLetsGo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		folder := t.TempDir()
		first := start(t, folder, 2)
		first.runAll(refused)
		pass(time.Minute)
		second := start(t, folder, 2)
		defer second.Close()
		second.reports(errLocked)
		second.records[0].Add(refused, time.Now(), nil)
		first.Close()
		pass(3 * time.Second)
		second.reports(nil)
		second.knows(first.known())
		second.knows(second.afterKill())
	})
}

func TestRemovedFolderIsWrittenAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := start(t, t.TempDir(), 5)
		defer p.Close()
		liveThroughEverything(p)
		if os.RemoveAll(filepath.Dir(p.path)) != nil {
			t.Skip("this system cannot remove an open file")
		}
		pass(heartbeatEvery + 2*saveEvery)
		p.reports(nil)
		p.knows(p.afterKill())
	})
}

func TestFileStopsGrowing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := start(t, t.TempDir(), 50)
		defer p.Close()
		for i := range 200 { // 20 MiB of records, of which 150 KiB are current
			p.runAll([]probe.Result{passed, refused}[i%2])
			pass(saveEvery)
		}
		if size := len(contents(t, p.path)); size > 4<<20 {
			t.Errorf("the file has %d bytes", size)
		}
		p.knows(p.afterKill())
	})
}

func TestRemovedTargetIsKeptFor30Days(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		folder := t.TempDir()
		p := start(t, folder, 2)
		p.runAll(refused)
		p.Close()
		for day := 1; day <= 32; day++ {
			time.Sleep(compactEvery)
			p = start(t, folder, 1)
			p.ledger.Sweep(time.Now())
			pass(2 * saveEvery)
			p.Close()
			saved, err := read(p.path)
			must(t, err)
			if _, kept := saved.Records["c"]["1"]; day < 30 && !kept || day > 30 && kept {
				t.Errorf("on day %d the file holds %q", day, saved.Records)
			}
		}
	})
}
