package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// scaledTargets is b.size for a number of targets. AXLE_BENCH_TARGETS caps it.
func scaledTargets(b *bench, full, short int) int {
	n := b.size(full, short)
	if text, set := os.LookupEnv("AXLE_BENCH_TARGETS"); set {
		most, err := strconv.Atoi(text)
		b.check(err)
		n = min(n, most)
	}
	return n
}

// A crowd is TCP targets, one on each of many loopback addresses, which note
// when they are polled. It costs one thread and two system calls for each poll.
type crowd struct {
	size, port int
	fd         int
	began      time.Time

	mu      sync.Mutex
	last    []time.Duration // of each target, from began; 0: never
	latest  time.Duration   // of any
	gap     time.Duration   // the longest between two polls of one target
	silence time.Duration   // the longest between any two polls
}

func newCrowd(b *bench, size int) *crowd {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	b.check(err)
	// One socket takes every loopback address, and nothing from another interface.
	b.check(unix.BindToDevice(fd, "lo"))
	b.check(errors.Join(unix.Bind(fd, &unix.SockaddrInet4{}), unix.Listen(fd, 1<<16)))
	c := &crowd{size: size, fd: fd, port: localAddress(b, fd).Port, began: time.Now(), last: make([]time.Duration, size)}
	go func() {
		for {
			conn, _, err := unix.Accept4(fd, unix.SOCK_CLOEXEC)
			if errors.Is(err, unix.EINTR) || errors.Is(err, unix.ECONNABORTED) {
				continue
			}
			if errors.Is(err, unix.EINVAL) { // after refuse
				return
			}
			b.check(err)
			ip := localAddress(b, conn).Addr
			b.check(unix.Close(conn))
			c.note(int(ip[1]-1)<<16 | int(ip[2])<<8 | int(ip[3]))
		}
	}()
	return c
}

// refuse takes every target down.
func (c *crowd) refuse(b *bench) { b.check(unix.Shutdown(c.fd, unix.SHUT_RD)) }

func localAddress(b *bench, fd int) *unix.SockaddrInet4 {
	address, err := unix.Getsockname(fd)
	b.check(err)
	return address.(*unix.SockaddrInet4)
}

func (c *crowd) note(target int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Since(c.began)
	c.silence, c.latest = max(c.silence, now-c.latest), now
	if target < c.size {
		if c.last[target] > 0 {
			c.gap = max(c.gap, now-c.last[target])
		}
		c.last[target] = now
	}
}

// list returns the first n targets as a target file, and then the others that are named.
func (c *crowd) list(n int, others ...int) []byte {
	text := []byte(`[{"targets":[`)
	add := func(i int) { text = fmt.Appendf(text, `"127.%d.%d.%d:%d",`, 1+i>>16, i>>8&255, i&255, c.port) }
	for i := range n {
		add(i)
	}
	for _, i := range others {
		add(i)
	}
	return append(text[:len(text)-1], "]}]"...)
}

// awaitRound waits until every target has been polled after this call.
func (c *crowd) awaitRound(b *bench) {
	from := time.Since(c.began)
	for next := 0; next < c.size; time.Sleep(20 * time.Millisecond) {
		c.mu.Lock()
		for next < c.size && c.last[next] > from {
			next++
		}
		c.mu.Unlock()
		if time.Since(c.began) > from+patience-10*time.Second {
			b.Fatalf("target %d of %d is not polled", next, c.size)
		}
	}
}

// longest returns the gap and the silence since it was last called.
func (c *crowd) longest() (gap, silence time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	gap, silence, c.gap, c.silence = c.gap, c.silence, 0, 0
	return gap, silence
}

// sums adds up the samples whose lines match each pattern: a prefix, and after a
// star any later text. It never holds the whole answer, which may be a gigabyte.
func (p *poller) sums(patterns ...string) []float64 {
	response, err := p.client.Get("http://" + p.addr + "/metrics")
	p.b.check(err)
	defer response.Body.Close()
	sums := make([]float64, len(patterns))
	prefixes, parts := make([][]byte, len(patterns)), make([][]byte, len(patterns))
	for i, pattern := range patterns {
		prefix, part, _ := strings.Cut(pattern, "*")
		prefixes[i], parts[i] = []byte(prefix), []byte(part)
	}
	lines := bufio.NewScanner(response.Body)
	for lines.Scan() {
		line := lines.Bytes()
		for i := range patterns {
			if bytes.HasPrefix(line, prefixes[i]) && bytes.Contains(line, parts[i]) {
				value, err := strconv.ParseFloat(string(line[bytes.LastIndexByte(line, ' ')+1:]), 64)
				p.b.check(err)
				sums[i] += value
			}
		}
	}
	p.b.check(lines.Err())
	return sums
}
