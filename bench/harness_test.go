package main

import (
	"encoding/xml"
	"os"
	"runtime"
	"strings"
	"testing"
)

// The test binary is also the sides' program, so both know these rows.
func TestMain(m *testing.M) {
	rows = nil
	register(
		row{id: "timer/fixed", work: "a < b", ours: costs(99, 1, 2, 4), slices: 3, limit: 1, peers: []peer{
			{"`slow`", 3, costs(99, 3, 8, 8)},
			{"absent", 2, func(b *bench) func() sample { b.Skipf("not here"); return nil }},
		}},
		row{id: "timer/wrong", ours: func(b *bench) func() sample {
			return func() sample { b.Fatalf("wrong bytes"); return sample{} }
		}},
		row{id: "timer/late", slices: 1, ours: func(b *bench) func() sample {
			b.Cleanup(func() { b.Fatalf("some runs failed") })
			return costs(1, 1)(b)
		}},
		row{id: "net/cores", work: "one", series: "Cores", pinned: true, ours: func(*bench) func() sample {
			return func() sample { return sample{Cost: float64(runtime.NumCPU())} }
		}},
		row{id: "sched/memory", slices: 3, ours: func(b *bench) func() sample {
			var kept [1000]*[1024]byte
			return func() sample {
				clear(kept[:])
				return b.memory(len(kept), func() {
					for i := range kept {
						kept[i] = new([1024]byte)
					}
				})
			}
		}},
	)
	if _, isChild := os.LookupEnv(roleVariable); isChild {
		main()
		return
	}
	m.Run()
}

// costs is a side whose slices, the warm-up first, give these.
func costs(each ...float64) side {
	return func(*bench) func() sample {
		return func() sample {
			cost := each[0]
			each = each[1:]
			return sample{Cost: cost}
		}
	}
}

func measureRows(t *testing.T, pattern string) (results, error) {
	t.Helper()
	var s settings
	if err := s.prepare(false); err != nil {
		t.Skip(err)
	}
	picked, err := pick(pattern, "")
	if err != nil {
		t.Fatal(err)
	}
	return measureAll(picked, s)
}

func mustMeasure(t *testing.T, pattern string) results {
	t.Helper()
	measured, err := measureRows(t, pattern)
	if err != nil {
		t.Fatal(err)
	}
	return measured
}

func TestRatioIsTheMedianOfPairsAfterTheWarmUp(t *testing.T) {
	got := ratioTables(mustMeasure(t, "fixed"), true)
	for _, want := range []string{
		"| a < b | 2.00 ns | `slow` | 8.00 ns | **3.00×** (2.50 to 3.50) | 3×: met; 1.00 ns or less: **missed** |",
		"|  |  | absent | not run: not here |  |  |",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("no line %q in:%s", want, got)
		}
	}
}

func TestFailedRowIsReportedAndTheOthersGoOn(t *testing.T) {
	measured, err := measureRows(t, "wrong|cores")
	if err == nil || err.Error() != "timer/wrong: axle: wrong bytes" || len(measured) != 1 {
		t.Errorf("got %v, %v", measured, err)
	}
}

func TestCheckInACleanupFailsItsRow(t *testing.T) {
	if _, err := measureRows(t, "late"); err == nil || !strings.Contains(err.Error(), "some runs failed") {
		t.Errorf("got %v", err)
	}
}

func TestPinnedSideHasOneCore(t *testing.T) {
	if got := mustMeasure(t, "cores")["net/cores"].Sides[ourName].Cost; got != 1 {
		t.Errorf("the side saw %v cores", got)
	}
}

func TestMemoryCountsWhatStaysLive(t *testing.T) {
	if got := mustMeasure(t, "memory")["sched/memory"].Sides[ourName].Cost; got < 950 || got > 1100 {
		t.Errorf("a KiB measured as %v B", got)
	}
}

func TestPublishingKeepsTheProseAndOtherRows(t *testing.T) {
	first, second := mustMeasure(t, "fixed"), mustMeasure(t, "cores")
	prose, err := os.ReadFile(pagePath)
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(t.TempDir())
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	must(os.Mkdir("docs", 0o755))
	must(os.Mkdir("bench", 0o755))
	t.Chdir("bench")
	must(os.WriteFile(pagePath, prose, 0o644))
	must(publish(first))
	must(publish(second))

	page, err := os.ReadFile(pagePath)
	must(err)
	for _, want := range []string{"## Method", "**3.00×**", "### Cores", "Measured on: " + describeMachine()} {
		if n := strings.Count(string(page), want); n != 1 {
			t.Errorf("%q stands %d times in the page", want, n)
		}
	}
	svg, err := os.ReadFile(chartPath)
	must(err)
	var drawn struct {
		Text []string `xml:"text"`
	}
	must(xml.Unmarshal(svg, &drawn))
	if text := strings.Join(drawn.Text, "|"); !strings.Contains(text, "a < b|slow|3.00×") {
		t.Errorf("the chart says %s", text)
	}
}
