//go:build browser

package main

import (
	"bufio"
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/axle/axle"
	"github.com/axle/axle/http1"
	"github.com/axle/axle/internal/testserver"
	"github.com/axle/axle/websocket"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// open shows a page in Chromium, and returns a function that waits until an expression is true there.
func open(t *testing.T, url string) (until func(expression string)) {
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(testserver.Program(t, "chromium")), chromedp.DisableGPU,
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), // Chromium will not start as root otherwise.
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), // so that it looks up no name
	)
	ctx, expire := context.WithTimeout(context.Background(), 3*time.Minute)
	t.Cleanup(expire)
	ctx, release := chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(release)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(closeTab)
	if err := chromedp.Do(ctx, chromedp.Navigate(url)); err != nil {
		t.Fatal(err)
	}
	return func(expression string) {
		t.Helper()
		for end := time.Now().Add(time.Minute); ; time.Sleep(25 * time.Millisecond) {
			met, err := chromedp.Run(ctx, chromedp.Evaluate[bool]("Boolean("+expression+")"))
			if met {
				return
			}
			if time.Now().After(end) {
				text, _ := chromedp.Run(ctx, chromedp.Evaluate[string]("document.body.innerText"))
				t.Fatalf("%s did not come true (%v) on:\n%s", expression, err, text)
			}
		}
	}
}

func TestPageShowsReadingsLive(t *testing.T) {
	var answer atomic.Value
	answer.Store("21.5")
	sensor := must(net.Listen("tcp", "127.0.0.1:0"))
	defer sensor.Close()
	go func() {
		for conn, err := sensor.Accept(); err == nil; conn, err = sensor.Accept() {
			for lines := bufio.NewScanner(conn); lines.Scan(); {
				fmt.Fprintln(conn, answer.Load())
			}
			conn.Close()
		}
	}()
	binary, addr := filepath.Join(t.TempDir(), "gateway"), testserver.ClosedAddr(t)
	if output, err := exec.Command("go", "build", "-o", binary, ".").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	gateway := testserver.Command(t, addr, binary, "-listen", addr, "-period", "50ms", sensor.Addr().String(), testserver.ClosedAddr(t))

	until := open(t, "http://"+addr)
	shows := func(text string) { t.Helper(); until(fmt.Sprintf("document.body.innerText.includes(%q)", text)) }
	shows("21.5")
	shows("connection refused")
	answer.Store("<b>hot</b>")
	shows(`the answer "<b>hot</b>\n" is not a number`)
	if err := must(os.FindProcess(gateway.PID())).Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	until(`state.textContent.startsWith("Not connected") && table.rows.length === 0`)
	gateway.Stop()
	answer.Store("23.25")
	gateway.Start()
	shows("23.25")
}

// echoPage checks each echo, closes, and shows what happened.
const echoPage = `<!doctype html><meta charset="utf-8"><body><script>
const text = "κόσμε 𝄞".repeat(40000), bytes = Uint8Array.from({length: 700000}, (_, i) => i * 7), results = [];
const socket = new WebSocket("ws://" + location.host + "/echo", ["v2", "v1"]);
socket.binaryType = "arraybuffer";
const checks = [d => d === "", d => d === text, d => d.byteLength === bytes.length && new Uint8Array(d).every((b, i) => b === bytes[i])];
socket.onopen = () => ["", text, bytes].forEach(m => socket.send(m));
socket.onmessage = e => {
  results.push(checks.shift()(e.data));
  if (checks.length === 0) socket.close(4000, "done");
};
socket.onclose = e => { document.body.innerText = [socket.protocol, socket.extensions, ...results, e.wasClean, e.code, e.reason].join(); };
</script>`

func TestChromiumTalksWithAnEcho(t *testing.T) {
	loop := must(axle.New(axle.Options{}))
	server := must(http1.Serve(loop, "tcp", "127.0.0.1:0", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/echo" {
			fmt.Fprint(w, echoPage)
			return
		}
		conn := must(websocket.Accept(w, r, websocket.Options{Subprotocols: []string{"v1"}, MaxQueued: 4 << 20}))
		conn.Handle(func(m websocket.Message, err error) {
			if err == nil {
				_ = conn.Send(m) // The page sees what is missing.
			}
		})
	}), http1.ServerOptions{}))
	url, stopped := "http://"+server.Addr().String(), make(chan error)
	go func() { stopped <- loop.Run(context.Background()) }()
	defer func() {
		loop.Stop()
		<-stopped
		loop.Close()
	}()
	open(t, url)(`document.body.innerText === "v1,,true,true,true,true,4000,done"`)
}
