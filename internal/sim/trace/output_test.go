package trace

import (
	"strings"
	"testing"
	"time"

	"github.com/axle/axle/internal/sim/timeline"
)

func TestOutputBecomesLinesOfPlainText(t *testing.T) {
	h := NewHistory()
	o := h.Output(&Host{Name: "a"})
	o.Write(time.Second, []byte("one\r\n\n\tt"))
	o.Write(2*time.Second, []byte("wo \x1b[31mred\x1b[0m %d \x1b[2J\xff\n"+strings.Repeat("x", 3*longestLine)))
	o.Flush(3 * time.Second)
	want := "    1.000000s  a | one\n    2.000000s  a | \ttwo red %d \uFFFD[2J\uFFFD\n    3.000000s  a | " + strings.Repeat("x", longestLine) + "…\n"
	if got := h.Recent(); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	if h.Digest() != 0 {
		t.Error("the lines have changed the digest")
	}
}

func TestTrafficDoesNotCrowdOutputOut(t *testing.T) {
	h, host := NewHistory(), &Host{Name: "a"}
	h.KeepTimeline()
	h.Output(host).Write(time.Second, []byte("the cause\n"))
	for range 2 * mostKept {
		h.Record(&Event{At: 2 * time.Second, Kind: Dialled, Subject: host})
	}
	if got := h.Recent(); !strings.HasPrefix(got, "    1.000000s  a | the cause\n") {
		t.Errorf("the report has\n%s", got)
	}
	run := h.Timeline([]string{"a"})
	if want := (timeline.Event{At: time.Second, Class: timeline.Output, Host: "a", Text: "the cause"}); run.Events[0] != want || run.Missed != mostKept {
		t.Errorf("the timeline misses %d events, and starts with %+v", run.Missed, run.Events[0])
	}
}
