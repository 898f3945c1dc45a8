package main

import (
	"bufio"
	"fmt"
	"io"
	"os/exec"
	"strconv"
	"strings"
)

func init() {
	for _, n := range []int{1, 100} {
		register(row{
			id: fmt.Sprint("net/syscalls/", n), work: connectionCount(n), pinned: true,
			series: "System calls for an echo", unit: asNumber(""), slices: 1,
			ours: echoCalls(handlerServer, n),
			peers: []peer{
				{"on io_uring", 0, echoCalls(uringServer, n)},
				{"through `stream`", 0, echoCalls(streamServer, n)},
				{netPeer, 0, echoCalls(netServer, n)},
				{"gnet", 0, echoCalls(gnetServer, n)},
				{"nbio", 0, echoCalls(nbioServer, n)},
				{"C", 0, echoCalls(cServer, n)},
			},
		})
	}
}

func echoCalls(s echoServer, connections int) side {
	return func(b *bench) func() sample {
		p, l := s.loaded(b, connections)
		echoes := echoesInSlice(b, connections)
		return func() sample {
			calls := b.systemCalls(p.pid, func() { b.check(l.run(echoes)) })
			return sample{Cost: float64(calls) / float64(echoes)}
		}
	}
}

// systemCalls counts those that a process makes while work runs. It uses perf,
// because strace slows a server so much that its batches grow. Tracepoints are
// a privilege, so without them the side is skipped, in CI too.
func (b *bench) systemCalls(pid int, work func()) int {
	const event = "raw_syscalls:sys_enter"
	// perf counts for as long as cat runs, and cat's echo says that it has begun.
	perf := exec.Command("perf", "stat", "-x,", "-e", event, "-p", strconv.Itoa(pid), "--", "cat")
	var report strings.Builder
	perf.Stderr = &report
	stdin, err := perf.StdinPipe()
	b.check(err)
	stdout, err := perf.StdoutPipe()
	b.check(err)
	if perf.Start() != nil {
		b.Skipf("perf is not installed")
	}
	_, err = io.WriteString(stdin, "\n")
	if err == nil {
		_, err = bufio.NewReader(stdout).ReadByte()
	}
	if err == nil {
		work()
	}
	_ = stdin.Close()
	_ = perf.Wait() // The report tells whether it counted.
	for line := range strings.Lines(report.String()) {
		count, rest, _ := strings.Cut(line, ",")
		if calls, parseErr := strconv.Atoi(count); err == nil && parseErr == nil && strings.Contains(rest, event) {
			return calls
		}
	}
	b.Skipf("perf may not use tracepoints")
	return 0
}
