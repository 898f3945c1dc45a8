//go:build browser

package browsertest

import (
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/axle/axle/cmd/axle/internal/config"
	"github.com/axle/axle/cmd/axle/internal/health"
	"github.com/axle/axle/cmd/axle/internal/health/healthtest"
	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/store"
	"github.com/axle/axle/internal/testserver"
)

const day = 24 * time.Hour

// A pastRun is a result of some time ago.
type pastRun struct {
	ago    time.Duration
	result probe.Result
}

// restarted serves a poller whose store holds these runs of its only target, which nobody has watched since.
func restarted(t *testing.T, module, target string, unwatched time.Duration, runs ...pastRun) (url string) {
	t.Helper()
	c := parse(t, fmt.Sprintf("  - {module: %s, every: 500ms, targets: ['%s']}", module, target))
	folder, now, quiet := t.TempDir(), time.Now(), slog.New(slog.DiscardHandler)
	ledger := health.NewLedger(now)
	before := store.Open(folder, ledger, quiet)
	record := ledger.Check(c.Checks[0], now).Open(target, "", false)
	for _, run := range append(runs, pastRun{unwatched, runs[len(runs)-1].result}) {
		record.Add(run.result, now.Add(-run.ago), nil)
	}
	record.Close(now.Add(-unwatched))
	before.Close()

	ledger = health.NewLedger(time.Now())
	t.Cleanup(store.Open(folder, ledger, quiet).Close)
	_, _, url = serveLedger(t, c, false, ledger)
	return url
}

func TestReaderCanTellWhenForHowLongAndHowOftenAfterARestart(t *testing.T) {
	b, up := newTab(t), probe.Result{}
	timeout, refused := healthtest.Failed(probe.Timeout, "no answer in 5s"), healthtest.Failed(probe.Refused, "connection refused")
	url := restarted(t, "greeting", testserver.ClosedAddr(t), 2*time.Hour,
		pastRun{20 * day, up}, pastRun{9 * day, timeout}, pastRun{9*day - 40*time.Minute, up},
		pastRun{14 * time.Hour, timeout}, pastRun{14*time.Hour - 5*time.Minute, up}, pastRun{5 * time.Hour, refused})
	b.do(chromedp.Navigate(url))
	b.expect(firstRow+".includes('5h 0m')", "true")
	b.follow("a.name")
	b.shows("Has been down for", "3 outages in 30 days", "5h 0m so far", "down: refused", "down: timeout", "40m 0s", "5m 0s", "not watched 2h 0m", "85.9", "99.2")
	b.shows(time.Now().Add(-9 * day).Format(time.DateOnly))
	b.expect("document.querySelectorAll('#bars rect.down').length", "7") // The outage that goes on has a gap.
	b.fits("history")
}

func TestFlappingTargetIsMarkedAndItsOlderOutagesStayOpen(t *testing.T) {
	b := newTab(t)
	var runs []pastRun
	for i := 25; i > 0; i-- {
		runs = append(runs, pastRun{time.Duration(i) * time.Minute, []probe.Result{healthtest.Failed(probe.Closed, "it hung up"), {}}[i%2]})
	}
	address, _ := greeter(t, "+OK")
	b.do(chromedp.Navigate(restarted(t, "greeting", address, 0, runs...) + "?q=flapping+up"))
	b.expect(firstRow+".includes('flapping')", "true")
	b.fits("flapping-list")
	b.follow("a.name")
	b.text("document.querySelector('summary').click()")
	b.refresh()
	b.expect("document.querySelector('details').open + ' ' + document.querySelectorAll('.incidents li').length", "true 12")
}

func TestFaultHasItsOwnAgeAndCanBeForgotten(t *testing.T) {
	b := newTab(t)
	board := folder(t, "hwmon0/name", "board", "hwmon0/temp1_input", "49000", "hwmon0/temp1_crit", "95000", "hwmon0/temp1_alarm", "0")
	url := restarted(t, "board", board, 0,
		pastRun{3 * day, healthtest.Fans("h", 0)}, pastRun{90 * time.Minute, healthtest.Fans("x", 0)})
	b.do(chromedp.Navigate(url))
	b.expect(`/^1 fault[^]*Fan 1\s+1h 30m/.test(`+firstRow+".trim())", "true")
	b.follow("a.name")
	b.shows("Fan 1 for 1h 30m", "3d 0h", "It is no longer there", "upper limit 95 °C")
	b.fits("fault")
	b.follow("button.forget")
	b.shows("Fan 1 (forgotten)")
	b.expect("document.querySelector('.title .pill').innerText", "up")
}

func TestReloadIsAnnouncedInView(t *testing.T) {
	b, checks := newTab(t), racks(t, 50)
	e, _, url := serveLedger(t, parse(t, checks), false, nil)
	b.do(chromedp.Navigate(url))
	b.text("scrollTo(0, 1500)")
	announced := func(text string) {
		t.Helper()
		b.refresh()
		b.shows(text, "loaded at "+e.Loading().LastSuccess.Format(time.DateTime))
		b.expect(inView+"(document.getElementById('reload')) && scrollY > 1000", "true")
	}
	if e.Reload(func() (*config.Config, error) { return nil, errors.New("axle.yml:3: unknown key") }) == nil {
		t.Fatal("the reload did not fail")
	}
	announced("axle.yml:3: unknown key")
	b.fits("reload")
	if err := e.Reload(func() (*config.Config, error) { return parse(t, checks), nil }); err != nil {
		t.Fatal(err)
	}
	announced("The configuration has been reloaded")
}

func TestRunNowIsExplained(t *testing.T) {
	b, statuses := newTab(t), make(chan int, 1)
	slow := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		select {
		case status := <-statuses:
			w.WriteHeader(status)
		case <-r.Context().Done():
		}
	}))
	t.Cleanup(slow.Close)
	e, _, url := serveLedger(t, parse(t, fmt.Sprintf(
		"  - {module: https, schedule: '0 3 29 2 *', time_zone: America/Argentina/ComodRivadavia, rise: 2, targets: ['%s']}", slow.URL)), false, nil)
	b.do(chromedp.Navigate(url))
	b.follow("a.name")
	run := func(status int, want string) {
		b.follow("#run")
		b.shows("A run is under way")
		statuses <- status
		b.shows(want)
	}
	run(http.StatusBadGateway, "Has been down for")
	run(http.StatusOK, "It takes 2 passes in a row to come up")
	b.expect("document.querySelector('#runs time').innerText.includes('"+time.Now().Format("Jan")+"')", "true")
	b.fits("nightly")
	b.do(chromedp.EmulateViewport(360, 900))
	b.expect("[...document.querySelectorAll('.tile')].some(tile => tile.scrollWidth > tile.clientWidth)", "false")

	b.text("document.getElementById('pause').click()")
	if err := e.Reload(func() (*config.Config, error) { return parse(t, ""), nil }); err != nil {
		t.Fatal(err)
	}
	b.follow("#run")
	b.shows("This poller has no such target")
}

func TestSelectedTranscriptOutlastsANewFailure(t *testing.T) {
	b := newTab(t)
	address, line := greeter(t, "-ERR first")
	_, url := dashboard(t, check("moody", address))
	b.do(chromedp.Navigate(url))
	b.follow("a.name")
	line.Store("+OK")
	b.shows("Last failure")
	b.text("getSelection().selectAllChildren(document.querySelector('[data-key=\"Last failure\"] pre'))")
	line.Store("-ERR second")
	b.shows("< -ERR second", "< -ERR first")
	b.expect("String(getSelection()).includes('-ERR first')", "true")
	b.text("getSelection().removeAllRanges()")
	b.until("!document.querySelector('[data-key=\"Last failure\"]')")
}

func TestTargetsLeadsBackToTheSameRow(t *testing.T) {
	b := newTab(t)
	_, url := dashboard(t, racks(t, 50))
	b.do(chromedp.Navigate(url))
	b.follow("tbody tr:nth-child(21) a.name")
	b.follow("#back")
	b.until(inView + "(document.querySelector('tbody tr:nth-child(21)')) && scrollY > 0")
}
