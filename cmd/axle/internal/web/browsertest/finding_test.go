//go:build browser

package browsertest

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/axle/axle/cmd/axle/internal/fakebmc"
	"github.com/axle/axle/internal/testserver"
)

// racks returns n healthy checks, in racks 1 to 12.
func racks(t *testing.T, n int) string {
	t.Helper()
	address, _ := greeter(t, "+OK")
	var checks strings.Builder
	for i := range n {
		fmt.Fprintf(&checks, "  - {name: mail%d, module: greeting, every: 3s, targets: ['%s'], labels: {rack: '%d', site: north}}\n", i, address, i%12+1)
	}
	return checks.String()
}

// folder writes files, given as names and contents in turn.
func folder(t *testing.T, files ...string) string {
	t.Helper()
	dir := t.TempDir()
	for i := 0; i < len(files); i += 2 {
		path := filepath.Join(dir, files[i])
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(files[i+1]+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// hotBoard is a check of three readings, with a dead fan and a processor that is too hot.
func hotBoard(t *testing.T) string {
	t.Helper()
	return fmt.Sprintf("  - {module: board, every: 1s, targets: ['%s']}\n", folder(t,
		"hwmon0/name", "board", "hwmon0/fan1_input", "0", "hwmon0/fan1_alarm", "1", "hwmon0/fan2_input", "3400", "hwmon0/fan2_alarm", "0",
		"hwmon0/temp1_label", "CPU", "hwmon0/temp1_input", "105000", "hwmon0/temp1_crit", "95000", "hwmon0/temp1_crit_alarm", "1"))
}

func TestLabelsShowAndAreSearchedExactly(t *testing.T) {
	b := newTab(t)
	_, url := dashboard(t, racks(t, 12))
	b.do(chromedp.Navigate(url), chromedp.SendKeys(chromedp.ID("search"), "rack=1"))
	b.until("location.search === '?q=rack%3D1' && " + rowCount + " === 1")
	b.expect(firstRow+".includes('rack=1 site=north')", "true")
	b.follow("a.label:last-of-type")
	b.expect(rowCount, "12")
}

func TestWordsOfAReasonOnScreenAreFound(t *testing.T) {
	b := newTab(t)
	_, url := dashboard(t, racks(t, 3)+check("closed", testserver.ClosedAddr(t)))
	b.do(chromedp.Navigate(url))
	b.shows("connection refused")
	b.do(chromedp.SendKeys(chromedp.ID("search"), "connection refused"))
	b.until("location.search === '?q=connection+refused' && " + rowCount + " === 1")
	b.expect(firstRow+".includes('closed')", "true")
}

func TestFaultsAreSortedUpAndHaveAFilter(t *testing.T) {
	b := newTab(t)
	_, url := dashboard(t, racks(t, 5)+hotBoard(t))
	b.do(chromedp.Navigate(url))
	const pill = "document.querySelector('.targets .pill')"
	b.expect(pill+".innerText + ', ' + "+pill+".classList.contains('up')", "2 faults, false")
	b.follow("#tabs a[href*=faults]")
	b.expect(rowCount, "1")
	b.follow("a.name")
	b.shows("105 °C", "0 rpm")
	b.expect("document.querySelectorAll('#readings .pill.down').length", "2")
}

func TestOneDeadFanAmongThreeThousandTargetsIsOneClickAway(t *testing.T) {
	b := newTab(t)
	bmc := httptest.NewServer(fakebmc.New(fakebmc.Options{Model: fakebmc.Failing}))
	t.Cleanup(bmc.Close)
	_, url := dashboard(t, strings.ReplaceAll(racks(t, 2999), "every: 3s", "every: 10s")+
		fmt.Sprintf("  - {module: bmc, targets: ['%s'], labels: {rack: '7', site: north}}\n", bmc.URL))
	b.do(chromedp.Navigate(url))
	b.shows("of 3,000 targets")
	b.until(firstRow + ".includes('Fan 3')")
	b.fits("crowd")
	b.follow("a.name")
	const fan = "[...document.querySelectorAll('#readings tr.down')].find(row => row.innerText.includes('Fan 3'))"
	b.expect(fan+".innerText.includes('0 rpm') && "+inView+"("+fan+")", "true")
	b.fits("faulty")
}

func TestPageTellsOfACertificateThatEndsTomorrow(t *testing.T) {
	b := newTab(t)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	server.TLS = testserver.NewCert(t, testserver.CertOptions{NotAfter: time.Now().Add(20*time.Hour + 30*time.Minute)}).ServerTLS()
	server.StartTLS()
	t.Cleanup(server.Close)
	_, url := dashboard(t, fmt.Sprintf("  - {module: https, every: 1s, targets: ['%s']}", server.URL))
	b.do(chromedp.Navigate(url))
	b.follow("a.name")
	b.shows("The certificate expires in 20h")
	b.expect("document.getElementById('certificate').className", "notice warn")
}

func TestTargetsLeadsBackToTheSamePlace(t *testing.T) {
	b := newTab(t)
	_, url := dashboard(t, racks(t, 60)+hotBoard(t))
	place := url + "?page=2&q=site%3Dnorth&show=up"
	b.do(chromedp.Navigate(place))
	b.follow("a.name")
	b.follow("#back")
	b.expect("location.href.split('#')[0] + ' ' + "+rowCount, place+" 10")
}

func TestPrefixKeepsTheQueryAndFiguresAreForPeople(t *testing.T) {
	b := newTab(t)
	calm := folder(t, "hwmon0/name", "board", "hwmon0/fan1_input", "900", "hwmon0/fan1_alarm", "0",
		"hwmon0/temp1_input", "40000", "hwmon0/temp1_crit", "95000", "hwmon0/temp1_alarm", "0")
	_, url := dashboard(t, fmt.Sprintf("  - {module: board, every: 1s, targets: ['%s']}\n  - {module: total, every: 1s, targets: ['%s']}",
		calm, filepath.Join(folder(t, "n", "2.5e12"), "n")))
	b.do(chromedp.Navigate(url))
	b.shows("passed · 2 readings")
	b.do(chromedp.Navigate(strings.TrimSuffix(url, "/") + "?q=module%3Dtotal"))
	b.expect("document.getElementById('search').value + ' ' + "+rowCount, "module=total 1")
	b.follow("a.name")
	b.shows("2,500,000,000,000")
}
