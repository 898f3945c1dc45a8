//go:build linux && (amd64 || arm64)

package filecalls

import (
	"fmt"
	"io/fs"
	"path"
	"strconv"
	"strings"
	"time"
)

// The simulator models no memory and no CPU time, so /proc gives fixed figures.
const (
	memoryKB   = 8 << 20
	virtualKB  = 1 << 20
	residentKB = 32 << 10
	pageKB     = 4
	tick       = 10 * time.Millisecond
)

func (p *process) procDirectory() string { return "/proc/" + strconv.Itoa(p.PID) }

// addProc adds the little of /proc that metrics libraries read.
func (p *process) addProc(s system) {
	h := p.host
	up := time.Since(h.booted)
	for _, entry := range [][2]string{
		{"stat", fmt.Sprintf("cpu  0 0 0 %[1]d 0 0 0 0 0 0\ncpu0 0 0 0 %[1]d 0 0 0 0 0 0\nbtime %d\n", up/tick, h.view.Now().Add(-up).Unix())},
		{"uptime", fmt.Sprintf("%.2f %.2[1]f\n", up.Seconds())},
		{"loadavg", fmt.Sprintf("0.00 0.00 0.00 1/1 %d\n", p.PID)},
		{"meminfo", fmt.Sprintf("MemTotal: %d kB\nMemFree: %d kB\nMemAvailable: %[2]d kB\n", memoryKB, memoryKB-residentKB)},
		{"sys/net/core/somaxconn", "4096\n"},
	} {
		s.add("/proc/"+entry[0], 0o444, entry[1])
	}
	s.add("/proc/self", fs.ModeSymlink, path.Base(p.procDirectory()))
	p.addOwnProc(s, p.procDirectory()+"/")
}

func (p *process) addOwnProc(s system, own string) {
	name, mostFiles := p.Name(), strconv.Itoa(p.Files.Limit)
	for _, entry := range [][2]string{
		{"cmdline", strings.Join(p.Args, "\x00") + "\x00"},
		{"comm", fmt.Sprintf("%.15s\n", name)},
		{"stat", fmt.Sprintf("%[1]d (%.15s) S 1 %[1]d %[1]d 0 -1 0 0 0 0 0 0 0 0 0 20 0 1 0 %[3]d %d %d%s\n",
			p.PID, name, p.started.Sub(p.host.booted)/tick, virtualKB<<10, residentKB/pageKB, strings.Repeat(" 0", 28))},
		{"statm", fmt.Sprintf("%d %d 0 0 0 0 0\n", virtualKB/pageKB, residentKB/pageKB)},
		{"status", fmt.Sprintf("Name:\t%.15s\nPid:\t%d\nPPid:\t1\nUid:\t0\t0\t0\t0\nGid:\t0\t0\t0\t0\nVmSize:\t%d kB\nVmRSS:\t%d kB\nThreads:\t1\n",
			name, p.PID, virtualKB, residentKB)},
		{"limits", limit("Limit", "Soft Limit", "Hard Limit", "Units") +
			limit("Max open files", mostFiles, mostFiles, "files") +
			limit("Max address space", "unlimited", "unlimited", "bytes")},
		{"cgroup", "0::/\n"},
		{"mountinfo", "1 1 8:1 / / rw,noatime - ext4 /dev/sda1 rw\n"},
		{"net/netstat", "IpExt: InOctets OutOctets\nIpExt: 0 0\n"},
	} {
		s.add(own+entry[0], 0o444, entry[1])
	}
	s.add(own+"exe", fs.ModeSymlink, path.Join("/usr/bin", name))
	s.add(own+"cwd", fs.ModeSymlink, p.directory.disk.Path())
	s.add(own+"fd", fs.ModeDir|0o500, "")
	for _, fd := range p.Files.Numbers() {
		target := "anon_inode:[simulated]"
		if f, _ := p.fileOf(uintptr(fd)); f != nil {
			target = f.disk.Path()
		}
		s.add(own+"fd/"+strconv.Itoa(fd), fs.ModeSymlink, target)
	}
}

func limit(name, soft, hard, units string) string {
	return fmt.Sprintf("%-25s %-20s %-20s %-10s\n", name, soft, hard, units)
}
