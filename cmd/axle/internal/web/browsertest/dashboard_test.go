//go:build browser

package browsertest

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/axle/axle/cmd/axle/internal/demo"
)

const (
	rowCount   = "document.querySelectorAll('.targets tbody tr').length"
	firstRow   = "document.querySelector('.targets tbody tr').innerText"
	background = "getComputedStyle(document.body).backgroundColor"
	sideways   = "document.documentElement.scrollWidth > innerWidth"

	light, dark = "rgb(245, 246, 248)", "rgb(15, 18, 22)"
)

func TestPageFollowsThePollerWithoutReloading(t *testing.T) {
	b := newTab(t)
	steady, _ := greeter(t, "+OK")
	moody, line := greeter(t, "+OK")
	server, url := dashboard(t, check("steady", steady)+check("moody", moody))
	b.do(chromedp.Navigate(url))
	b.text("window.samePage = true")
	b.expect("document.getElementById('down').innerText", "0")

	line.Store("-ERR disk full")
	b.until(firstRow + ".includes('disk full') && document.title.startsWith('1 down')")
	b.expect("document.querySelectorAll('.targets tbody tr:first-child .spark .failed').length", "1")

	server.Close()
	b.until("!document.getElementById('offline').hidden")
	b.expect("window.samePage", "true")
}

func TestSearchPagingAndATargetsPage(t *testing.T) {
	b := newTab(t)
	address, _ := greeter(t, "+OK hello")
	checks := check("needle", address)
	for i := range 59 {
		checks += check(fmt.Sprint("hay", i), address)
	}
	_, url := dashboard(t, checks)
	b.do(chromedp.Navigate(url))
	b.expect(rowCount, "50")
	b.text("document.querySelector('a[rel=next]').click()")
	b.until(rowCount + " === 10")

	b.do(chromedp.SendKeys(chromedp.ID("search"), "NEEDLE"))
	b.until(rowCount + " === 1 && location.search === '?q=NEEDLE'")
	b.expect("document.activeElement.id", "search")
	b.text("document.querySelector('a.name').click()")
	b.until("document.querySelector('.transcript')?.innerText.includes('< +OK hello')")
	b.expect("performance.getEntriesByType('resource').filter(r => !r.name.startsWith('"+url+"'))", "")
}

func TestHostileTextStaysText(t *testing.T) {
	const markup = `"'></pre></small><img src=x onerror="window.ran=1"><script>window.ran=1</script><h6>`
	b := newTab(t)
	address, _ := greeter(t, "-ERR "+markup+"\x1b[31m\u202e\x00"+strings.Repeat("W", 3000))
	_, url := dashboard(t, check(markup, address))
	harmless := func(name string) {
		t.Helper()
		b.refresh()
		b.expect("document.body.innerText.includes('<script>window.ran=1</script>')", "true")
		b.expect("document.querySelectorAll('main img, main script, h6').length", "0")
		b.expect("window.ran", "undefined")
		b.expect(`/[\x00\x1b\u202e]/.test(document.body.textContent)`, "false")
		b.fits("hostile-" + name)
	}
	b.do(chromedp.Navigate(url))
	harmless("list")
	b.do(chromedp.Navigate(b.text("document.querySelector('a.name').href")))
	harmless("target")

	// Were markup ever to get through, the page's policy would still stop it.
	b.text(`document.body.append(Object.assign(document.createElement('script'), {text: 'window.ran = 1'}))`)
	b.expect("window.ran", "undefined")
}

func TestThemeFollowsTheSystemUntilItIsSwitched(t *testing.T) {
	b := newTab(t)
	address, _ := greeter(t, "+OK")
	_, url := dashboard(t, check("one", address))
	b.do(chromedp.Navigate(url))
	b.prefer("light")
	b.expect(background, light)
	b.prefer("dark")
	b.expect(background, dark)
	b.do(chromedp.Click(chromedp.ID("theme")))
	b.expect(background, light)
	b.do(chromedp.Navigate(url))
	b.expect(background, light)
}

func TestDemoFitsDesktopAndPhone(t *testing.T) {
	b := newTab(t)
	d, err := demo.Start(slog.Default())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(d.Close)
	c, err := d.Config()
	if err != nil {
		t.Fatal(err)
	}
	_, url := serve(t, c, true)
	b.do(chromedp.Navigate(url + "target?check=demo-flapping&target=" + c.Checks[2].Targets[0].Address))
	b.expect("document.querySelector('#runs tr:last-child .outcome').innerText", "rejected at step 3") // from its first run
	if *screenshots != "" {
		time.Sleep(62 * time.Second) // for full sparklines, and the flapping server's fourth fall
	}
	for _, page := range []string{"list", "flapping", "bmc"} {
		b.do(chromedp.Navigate(url))
		if page != "list" {
			b.do(chromedp.Navigate(b.text(`document.querySelector('a.name[href*="demo-` + page + `"]').href`)))
		}
		b.expect("document.body.innerText.includes('This is a demo')", "true")
		for _, width := range []int64{1200, 900, 360} {
			b.do(chromedp.EmulateViewport(width, 900))
			b.expect(sideways, "false")
			for _, scheme := range []string{"light", "dark"} {
				b.prefer(scheme)
				b.screenshot(fmt.Sprint(page, "-", width, "-", scheme))
			}
		}
	}
}
