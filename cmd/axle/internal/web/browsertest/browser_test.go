//go:build browser

package browsertest

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/axle/axle/cmd/axle/internal/config"
	"github.com/axle/axle/cmd/axle/internal/engine"
	"github.com/axle/axle/cmd/axle/internal/health"
	"github.com/axle/axle/cmd/axle/internal/probers"
	"github.com/axle/axle/cmd/axle/internal/web"
	"github.com/axle/axle/internal/testserver"
)

var screenshots = flag.String("screenshots", "", "save screenshots in this `folder`")

// A tab is a browser with one page open.
type tab struct {
	t   *testing.T
	ctx context.Context
}

func newTab(t *testing.T) *tab {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(testserver.Program(t, "chromium")), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), // so that it looks up no name
		chromedp.Flag("no-proxy-server", true), chromedp.Flag("hide-scrollbars", true),
	)
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox) // Chromium will not start as root otherwise
	}
	ctx, expire := context.WithTimeout(context.Background(), 3*time.Minute)
	ctx, release := chromedp.NewExecAllocator(ctx, options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(func() {
		closeTab()
		release()
		expire()
	})
	b := &tab{t, ctx}
	b.do(chromedp.EmulateViewport(1200, 720))
	return b
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
}

func (b *tab) text(expression string) string {
	b.t.Helper()
	text, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+expression+")"))
	if err != nil {
		b.t.Fatal(err)
	}
	return text
}

// until waits for an expression to be true, across navigations.
func (b *tab) until(expression string) {
	b.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(25 * time.Millisecond) {
		met, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool]("document.readyState === 'complete' && Boolean("+expression+")"))
		if met {
			return
		}
		if time.Now().After(deadline) {
			b.t.Fatalf("%s did not come true (%v) on:\n%s", expression, err, b.text("document.body.innerText"))
		}
	}
}

func (b *tab) expect(expression, want string) {
	b.t.Helper()
	if got := b.text(expression); got != want {
		b.t.Errorf("%s is %q, want %q", expression, got, want)
	}
}

// refresh has the page refresh itself now, and waits for that.
func (b *tab) refresh() {
	b.t.Helper()
	b.text("window.refreshed = false, refresh().then(() => { window.refreshed = true })")
	b.until("window.refreshed")
}

// follow clicks a link as a mouse does, and waits for the next page.
func (b *tab) follow(selector string) {
	b.t.Helper()
	b.text("window.left = true")
	x, y := b.middle(selector)
	b.do(chromedp.MouseClickXY(x, y))
	b.until("!window.left")
}

func (b *tab) middle(selector string) (x, y float64) {
	b.t.Helper()
	point := b.text(fmt.Sprintf(`(e => { e.scrollIntoView({block: 'center'}); const r = e.getClientRects()[0];
		return (r.x + r.width/2) + ' ' + (r.y + r.height/2) })(document.querySelector(%q))`, selector))
	if _, err := fmt.Sscan(point, &x, &y); err != nil {
		b.t.Fatal(err)
	}
	return x, y
}

func (b *tab) shows(texts ...string) {
	b.t.Helper()
	for _, text := range texts {
		b.until(fmt.Sprintf("document.body.innerText.includes(%q)", text))
	}
}

// fits checks the page at a desktop's width and a phone's.
func (b *tab) fits(name string) {
	b.t.Helper()
	for _, width := range []int64{360, 1200} {
		b.do(chromedp.EmulateViewport(width, 900))
		b.expect(sideways, "false")
		b.screenshot(fmt.Sprint(name, "-", width))
	}
}

func (b *tab) prefer(scheme string) {
	b.t.Helper()
	features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
	if _, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features}); err != nil {
		b.t.Fatal(err)
	}
}

func (b *tab) screenshot(name string) {
	b.t.Helper()
	if *screenshots == "" {
		return
	}
	png, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
	if err == nil {
		err = os.WriteFile(filepath.Join(*screenshots, name+".png"), png, 0o600)
	}
	if err != nil {
		b.t.Fatal(err)
	}
}

const modules = `
modules:
  greeting: {prober: tcp, timeout: 30s, tcp: {query_response: [{expect: '^[+]OK', reject: '^-ERR'}]}}
  https: {prober: http, timeout: 30s, http: {tls_config: {insecure_skip_verify: true}}}
  board: {prober: hwmon, timeout: 30s}
  bmc: {prober: redfish, timeout: 30s}
  total: {prober: file, timeout: 30s, file: {metric: bytes_total}}
`

// ahead is how far the dashboard's clock runs ahead of the machine's.
var ahead atomic.Int64

// dashboard polls the checks, and serves the routes under a prefix.
func dashboard(t *testing.T, checks string) (server *httptest.Server, url string) {
	t.Helper()
	return serve(t, parse(t, checks), false)
}

func parse(t *testing.T, checks string) *config.Config {
	t.Helper()
	c, err := config.Parse("test.yml", []byte(modules+"checks:\n"+checks), probers.Table)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func serve(t *testing.T, c *config.Config, demo bool) (server *httptest.Server, url string) {
	t.Helper()
	_, server, url = serveLedger(t, c, demo, nil)
	return server, url
}

func serveLedger(t *testing.T, c *config.Config, demo bool, ledger *health.Ledger) (e *engine.Engine, server *httptest.Server, url string) {
	t.Helper()
	e, err := engine.Start(c, engine.Options{Logger: slog.New(slog.DiscardHandler), Ledger: ledger})
	if err != nil {
		t.Fatal(err)
	}
	now := func() time.Time { return time.Now().Add(time.Duration(ahead.Load())) }
	server = httptest.NewServer(web.New(web.Options{Engine: e, Prefix: "/axle", Demo: demo, Now: now}))
	t.Cleanup(func() {
		server.Close()
		ahead.Store(0)
		if err := e.Close(context.Background()); err != nil {
			t.Error(err)
		}
	})
	<-e.Ready()
	return e, server, server.URL + "/axle/"
}

func check(name, target string) string {
	return fmt.Sprintf("  - {name: %q, module: greeting, every: 500ms, targets: ['%s']}\n", name, target)
}

// greeter serves a line that the test may change.
func greeter(t *testing.T, first string) (address string, line *atomic.Value) {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { l.Close() })
	line = new(atomic.Value)
	line.Store(first)
	go func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			_, _ = io.WriteString(conn, fmt.Sprintln(line.Load()))
			conn.Close()
		}
	}()
	return l.Addr().String(), line
}
