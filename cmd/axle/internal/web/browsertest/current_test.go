//go:build browser

package browsertest

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
)

// inView is true of an element that shows whole in the window.
const inView = `(e => { const r = e.getBoundingClientRect(); return r.height > 0 && r.top >= 0 && r.bottom <= innerHeight })`

func TestPageStaysCurrentAndKeepsTheSelection(t *testing.T) {
	b := newTab(t)
	steady, _ := greeter(t, "+OK")
	moody, line := greeter(t, "+OK")
	server, url := dashboard(t, check("steady", steady)+check("moody", moody))
	b.do(chromedp.Navigate(url))
	b.text("getSelection().selectAllChildren(document.querySelectorAll('a.name')[1])")

	line.Store("-ERR disk full") // which moves the selected row up
	b.until(firstRow + ".includes('disk full')")
	b.expect("getSelection()", moody)
	server.Close()
	b.shows("The poller does not answer")
	b.expect("getSelection()", moody)
}

func TestPageStaysCurrentWithAFilledSearchBoxSelected(t *testing.T) {
	b := newTab(t)
	moody, line := greeter(t, "+OK")
	_, url := dashboard(t, check("moody", moody))
	b.do(chromedp.Navigate(url + "?q=moody"))
	b.text("document.querySelector('#tabs a:last-child').focus()")
	b.do(chromedp.KeyEvent("\t"))
	const selected = "(e => e.id + ' ' + e.selectionStart + ' ' + e.selectionEnd)(document.activeElement)"
	b.expect(selected, "search 0 5")
	line.Store("-ERR disk full")
	b.shows("disk full")
	b.expect(selected, "search 0 5")
}

func TestNoticeThatThePageIsOldStaysInView(t *testing.T) {
	b := newTab(t)
	server, url := dashboard(t, racks(t, 50))
	b.do(chromedp.Navigate(url))
	b.text("document.getElementById('pause').click(), scrollTo(0, 1500)")
	b.expect(inView+"(document.getElementById('paused')) && scrollY > 1000", "true")
	server.Close()
	b.text("document.getElementById('pause').click()")
	b.until(inView + "(document.getElementById('offline')) && scrollY > 1000")
	b.expect(`/from \d+:\d\d:\d\d/.test(document.getElementById('offline').innerText)`, "true")
}

func TestClickSurvivesARefreshThatMovesItsRow(t *testing.T) {
	b := newTab(t)
	steady, _ := greeter(t, "+OK")
	moody, line := greeter(t, "+OK")
	_, url := dashboard(t, check("steady", steady)+check("moody", moody))
	b.do(chromedp.Navigate(url))
	b.text("document.getElementById('pause').click()")
	line.Store("-ERR disk full")
	b.text(`setInterval(async () => { window.down = (await (await fetch('api/v1/targets?show=down')).json()).total }, 50)`)
	b.until("window.down === 1")

	// The answer to the refresh has been parsed before the button comes up.
	b.text(`(parse => { DOMParser.prototype.parseFromString = function (...a) { window.landed = true; return parse.apply(this, a) } })(DOMParser.prototype.parseFromString)`)
	x, y := b.middle("a.name")
	b.do(chromedp.MouseEvent(chromedp.MousePressed, x, y, chromedp.ButtonLeft, chromedp.ClickCount(1)))
	b.text("refresh()")
	b.until("window.landed")
	b.do(chromedp.MouseEvent(chromedp.MouseReleased, x, y, chromedp.ButtonLeft, chromedp.ClickCount(1)))
	b.until(fmt.Sprintf("document.querySelector('.title h1')?.innerText === %q", steady))
}

func TestOneFailedProbeAgesAndIsDropped(t *testing.T) {
	b := newTab(t)
	address, _ := greeter(t, "-ERR busy")
	_, url := dashboard(t, "")
	response, err := http.Get(url + "probe?module=greeting&target=" + address)
	if err != nil {
		t.Fatal(err)
	}
	response.Body.Close()
	b.do(chromedp.Navigate(url))
	b.expect("document.getElementById('down').innerText", "1")

	ahead.Store(int64(2 * time.Minute))
	b.refresh()
	b.expect("document.getElementById('down').innerText", "0")
	b.expect(`/^unknown[^]*busy[^]*asked\s+2m \d+s ago/.test(`+firstRow+`.trim())`, "true")
	b.fits("asked")

	ahead.Store(int64(16 * time.Minute))
	b.refresh()
	b.expect(rowCount, "0")
}

func TestRunNowGivesAScheduledCheckItsResult(t *testing.T) {
	b := newTab(t)
	address, _ := greeter(t, "+OK hello")
	_, url := dashboard(t, fmt.Sprintf("  - {module: greeting, schedule: '0 3 29 2 *', time_zone: UTC, targets: ['%s']}", address))
	b.do(chromedp.Navigate(url + "?q=greeting"))
	b.follow("a.name")
	b.shows("no result yet", "next at")
	b.follow("#run")
	b.shows("< +OK hello")
	b.expect("document.getElementById('back').href.split('#')[0]", url+"?q=greeting")
	b.fits("scheduled")
}
