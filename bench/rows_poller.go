package main

import (
	"bufio"
	"fmt"
	"net"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// The scheduled rows ping at 5,000 a second, as 50,000 targets every 10 s would.
const (
	pingChecks = 64 // each on every address of the Redis
	pingPeriod = 200 * time.Millisecond
)

const blackboxName = "blackbox_exporter 0.29"

func init() {
	programs["ping-on-tickers"] = pingOnTickers
	register(
		row{
			id: "poller/scheduled", work: "A scheduled Redis PING", pinned: true,
			ours: axleSchedulesPings,
			peers: []peer{
				{"plain goroutines doing only the dialogue", 1.1, goroutinesSchedulePings},
				{blackboxName, 6, pingsThroughProbe(startBlackbox)},
			},
		},
		row{
			id: "poller/probe", work: "A Redis PING through `/probe`", pinned: true,
			ours:  pingsThroughProbe(startAxle),
			peers: []peer{{blackboxName, 2, pingsThroughProbe(startBlackbox)}},
		},
		row{
			id: "poller/hanging", work: "Resident memory with 5,000 checks hanging", unit: asBytes, slices: 3,
			ours:  axleHangs,
			peers: []peer{{blackboxName, 4, blackboxHangs}},
		},
	)
}

func axleSchedulesPings(b *bench) func() sample {
	redis := startPingedRedis(b)
	p := startAxle(b, pollerModules+"checks:\n"+checksOn("ping", pingChecks, pingPeriod, redis.addrs))
	measure := scheduledWork(b, redis.pings, p.pid)
	return func() sample {
		s := measure()
		if failures := sumOf(p.get("/metrics"), "axle_check_runs_total", `result="failure"`); failures > 0 {
			b.Fatalf("%v pings failed", failures)
		}
		return s
	}
}

func goroutinesSchedulePings(b *bench) func() sample {
	redis := startPingedRedis(b)
	return scheduledWork(b, redis.pings, b.spawn("ping-on-tickers", redis.addrs...).pid)
}

// scheduledWork has the targets count the probes that reach them, so all sides are counted alike.
func scheduledWork(b *bench, reached func() int, pid int) func() sample {
	return func() sample {
		time.Sleep(pingPeriod * 3 / 4) // for the runs that came due while the side was stopped
		return b.cpuOf(pid, func() int {
			before := reached()
			time.Sleep(pingPeriod / 2)
			for reached() == before {
				time.Sleep(pingPeriod)
			}
			return reached() - before
		})
	}
}

// pingOnTickers is the least that a poller of goroutines could do: it keeps no
// result, and ends at the first failure.
func pingOnTickers(addrs []string) error {
	failed := make(chan error)
	targets := pingChecks * len(addrs)
	for i := range targets {
		go func() {
			time.Sleep(pingPeriod * time.Duration(i) / time.Duration(targets))
			for range time.Tick(pingPeriod) {
				if err := ping(addrs[i%len(addrs)]); err != nil {
					failed <- err
				}
			}
		}()
	}
	return <-failed
}

func ping(addr string) error {
	deadline := time.Now().Add(patience)
	c, err := (&net.Dialer{Deadline: deadline, KeepAlive: -1}).Dial("tcp", addr)
	if err != nil {
		return err
	}
	defer c.Close()
	if err := c.SetDeadline(deadline); err != nil {
		return err
	}
	if _, err := c.Write([]byte("PING\r\n")); err != nil {
		return err
	}
	line, err := bufio.NewReaderSize(c, 64).ReadSlice('\n')
	if err == nil && string(line) != "+PONG\r\n" {
		err = fmt.Errorf("%s answered %q", addr, line)
	}
	return err
}

func pingsThroughProbe(start func(*bench, string) *poller) side {
	return func(b *bench) func() sample {
		redis := startPingedRedis(b)
		return throughProbe(b, start(b, pollerModules), "ping", redis.addrs, redis.pings)
	}
}

// throughProbe asks as eight scrapers would, each on a connection that it keeps.
func throughProbe(b *bench, p *poller, module string, targets []string, reached func() int) func() sample {
	const scrapers = 8
	each := b.size(30, 2)
	return func() sample {
		return b.cpuOf(p.pid, func() int {
			before := reached()
			var wg sync.WaitGroup
			for range scrapers {
				wg.Go(func() {
					for i := range each {
						if answer := p.get("/probe?module=" + module + "&target=" + targets[i%len(targets)]); sumOf(answer, "probe_success", "") != 1 {
							b.Fatalf("the probe failed:\n%s", answer)
						}
					}
				})
			}
			wg.Wait()
			return reached() - before
		})
	}
}

func axleHangs(b *bench) func() sample {
	checks := b.size(50, 1)
	addrs, held := listenInSilence(b, 100)
	p := startAxle(b, pollerModules+"checks:\n"+checksOn("ping", checks, time.Second, addrs))
	return residentOnceHeld(b, p, held, checks*len(addrs))
}

func blackboxHangs(b *bench) func() sample {
	scrapes := b.size(5000, 100)
	addrs, held := listenInSilence(b, 100)
	p := startBlackbox(b, pollerModules)
	for i := range scrapes {
		c, err := net.Dial("tcp", p.addr)
		b.check(err)
		b.Cleanup(func() { c.Close() })
		_, err = fmt.Fprintf(c, "GET /probe?module=ping&target=%s HTTP/1.1\r\nHost: poller\r\n\r\n", addrs[i%len(addrs)])
		b.check(err)
	}
	return residentOnceHeld(b, p, held, scrapes)
}

func residentOnceHeld(b *bench, p *poller, held *atomic.Int64, n int) func() sample {
	for deadline := time.Now().Add(time.Minute); held.Load() < int64(n) && time.Now().Before(deadline); {
		time.Sleep(10 * time.Millisecond)
	}
	return func() sample {
		time.Sleep(100 * time.Millisecond)
		if got := held.Load(); got != int64(n) {
			b.Fatalf("%d probes hang, want %d", got, n)
		}
		return sample{Cost: b.resident(p.pid)}
	}
}

// sumOf adds up the samples of a metric whose labels contain the given text.
func sumOf(metrics, name, labels string) (sum float64) {
	for line := range strings.Lines(metrics) {
		if rest, ok := strings.CutPrefix(line, name); ok && (rest[0] == '{' || rest[0] == ' ') && strings.Contains(rest, labels) {
			value, _ := strconv.ParseFloat(strings.TrimSpace(rest[strings.LastIndexByte(rest, ' '):]), 64)
			sum += value
		}
	}
	return sum
}
