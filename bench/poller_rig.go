package main

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/axle/axle/internal/testserver"
)

// pollerModules suits both pollers. The long timeout outlasts a side's pauses.
const pollerModules = `modules:
  ping:
    prober: tcp
    timeout: 100s
    tcp: &ping
      preferred_ip_protocol: ip4
      query_response: [{send: "PING\r"}, {expect: '^\+PONG$'}]
  ping_in_time: {prober: tcp, tcp: *ping}
`

// A poller is a running axle or blackbox_exporter.
type poller struct {
	*process
	b      *bench
	addr   string
	client *http.Client
}

// startAxle runs the real command, built from this checkout.
func startAxle(b *bench, configuration string) *poller {
	return startPoller(b, buildAxle(b), configuration)
}

func startBlackbox(b *bench, configuration string) *poller {
	return startPoller(b, testserver.Program(b, "blackbox_exporter"), configuration)
}

func buildAxle(b *bench) string { return buildCommand(b, "axle", "./cmd/axle") }

// buildCommand builds into one place, so that only the first side waits for the linker.
func buildCommand(b *bench, name, folder string) string {
	path, err := filepath.Abs("../dist/bench/" + name)
	b.check(err)
	build := exec.Command("go", "build", "-o", path, folder)
	build.Dir, build.Env = "..", append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		b.Fatalf("build %s: %v\n%s", name, err, out)
	}
	return path
}

func scratchFolder(b *bench) string {
	dir, err := os.MkdirTemp("", "axle-bench")
	b.check(err)
	b.Cleanup(func() { _ = os.RemoveAll(dir) }) // It is among the temporary files.
	return dir
}

func startPoller(b *bench, program, configuration string, flags ...string) *poller {
	file := filepath.Join(scratchFolder(b), "poller.yml")
	b.check(os.WriteFile(file, []byte(configuration), 0o600))
	p := &poller{b: b, addr: testserver.ClosedAddr(b), client: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 16}}}
	cmd := exec.Command(program, append(flags, "--config.file="+file, "--web.listen-address="+p.addr)...)
	cmd.Env = append(os.Environ(), "STATE_DIRECTORY="+filepath.Dir(file)) // for axle's store
	p.process = b.start(cmd)
	b.awaitListening(p.process, p.addr)
	return p
}

// restart kills the poller, and starts it again with the same address and store.
func (p *poller) restart() {
	p.end(0)
	cmd := exec.Command(p.cmd.Path, p.cmd.Args[1:]...)
	cmd.Env = p.cmd.Env
	p.process = p.b.start(cmd)
	p.b.awaitListening(p.process, p.addr)
}

// get accepts gzip, as Prometheus does.
func (p *poller) get(path string) string {
	response, err := p.client.Get("http://" + p.addr + path)
	p.b.check(err)
	defer response.Body.Close()
	var body strings.Builder
	_, err = io.Copy(&body, response.Body)
	p.b.check(err)
	if response.StatusCode != http.StatusOK {
		p.b.Fatalf("%s: %s: %s", path, response.Status, &body)
	}
	return body.String()
}

// checksOn writes n checks that each have all the addresses as targets.
func checksOn(module string, n int, every time.Duration, addrs []string) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, "  - {name: 'c%d-%s', module: %s, every: %v, targets: ['%s']}\n",
			i, testserver.Port(addrs[0]), module, every, strings.Join(addrs, "', '"))
	}
	return text.String()
}

// A pingedRedis listens on several addresses, so that source ports do not run short.
type pingedRedis struct {
	b     *bench
	addrs []string
	conn  net.Conn
	lines *bufio.Reader
}

func startPingedRedis(b *bench) *pingedRedis {
	r, first := &pingedRedis{b: b}, testserver.ClosedAddr(b)
	args := []string{"--port", testserver.Port(first), "--save", "", "--tcp-backlog", "4096", "--protected-mode", "no", "--bind"}
	for i := range 16 { // as many as Redis takes
		host := fmt.Sprintf("127.0.0.%d", 16-i) // The one that is waited for comes last.
		args, r.addrs = append(args, host), append(r.addrs, net.JoinHostPort(host, testserver.Port(first)))
	}
	testserver.Command(b, first, testserver.Program(b, "redis-server"), args...)
	var err error
	r.conn, err = net.Dial("tcp", first)
	b.check(err)
	r.lines = bufio.NewReader(r.conn)
	return r
}

// pings returns how many PINGs Redis has answered.
func (r *pingedRedis) pings() (n int) {
	_, err := io.WriteString(r.conn, "INFO commandstats\r\n")
	r.b.check(err)
	var size int
	_, err = fmt.Fscanf(r.lines, "$%d\r\n", &size)
	r.b.check(err)
	info := make([]byte, size+len("\r\n"))
	_, err = io.ReadFull(r.lines, info)
	r.b.check(err)
	if _, calls, found := strings.Cut(string(info), "cmdstat_ping:calls="); found {
		_, err = fmt.Sscan(strings.Replace(calls, ",", " ", 1), &n)
		r.b.check(err)
	}
	return n
}

// listenOnMany serves n loopback addresses from this process.
func listenOnMany(b *bench, n int, serve func(net.Conn)) (addrs []string) {
	for i := range n {
		l, err := net.Listen("tcp", fmt.Sprintf("127.1.%d.%d:0", i/250, 1+i%250))
		b.check(err)
		addrs = append(addrs, l.Addr().String())
		go func() {
			for {
				c, err := l.Accept()
				b.check(err)
				go func() {
					defer c.Close()
					serve(c)
				}()
			}
		}()
	}
	return addrs
}

// listenInSilence serves connections that get no answer, and counts those that are open.
func listenInSilence(b *bench, n int) (addrs []string, held *atomic.Int64) {
	held = new(atomic.Int64)
	return listenOnMany(b, n, func(c net.Conn) {
		held.Add(1)
		defer held.Add(-1)
		for buffer := make([]byte, 16); ; {
			if _, err := c.Read(buffer); err != nil {
				return
			}
		}
	}), held
}
