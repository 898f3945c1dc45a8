package main

import (
	"log/slog"
	"math/rand/v2"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/port"
	"github.com/axle/axle/sim"
)

const simulatedSettings = `{"seconds": 1, "group": "` + group + `", "devices": [
	{"name": "meter", "network": "tcp", "address": "meter:502", "unit": 1},
	{"name": "absent", "network": "tcp", "address": "meter:502", "unit": 9},
	{"name": "tank", "network": "serial", "address": "/dev/ttyUSB0", "unit": 1}]}`

var quiet = axle.Options{Logger: slog.New(slog.DiscardHandler)}

// site is a simulated world with the agent on the host "gateway".
type site struct {
	t        *testing.T
	world    *sim.World
	rand     *rand.Rand
	faults   sim.Faults
	agent    *agent
	reported []reading
}

func newSite(t *testing.T, w *sim.World) *site {
	meter := w.Host("meter", quiet)
	s := &site{t: t, world: w, rand: rand.New(rand.NewPCG(meter.Rand().Uint64(), 0))}
	serveTCP(meter, ":502", "meter")
	servePump(w.Host("pump", quiet), "")
	save(t, w.Disk("gateway"), simulatedSettings)
	tank := w.Host("tank", quiet)
	s.plugIn()
	port.Dial(tank, "serial", "/dev/ttyS0", serveTank, port.Options{Serial: port.Serial{Parity: port.EvenParity}})

	// The disk is slow, so that many a crash falls inside a write.
	s.faults = sim.Faults{Latency: time.Millisecond, Jitter: 20 * time.Millisecond, Split: true, DiskDelay: 40 * time.Millisecond}
	w.SetFaults(s.faults)
	s.boot()
	return s
}

func (s *site) plugIn() { s.world.Serial("gateway", "/dev/ttyUSB0", "tank", "/dev/ttyS0") }

func (s *site) boot() {
	loop := s.world.Host("gateway", quiet)
	s.agent = must(start(loop, s.world.Disk("gateway"), func(r reading) { s.reported = append(s.reported, r) }))
}

func (s *site) reboot() {
	s.world.Crash("gateway")
	s.boot()
}

func (s *site) run(d time.Duration) { check(s.t, s.world.Run(d)) }

func (s *site) disturb() {
	w, peer := s.world, []string{"tank", "tank", "meter", "pump"}[s.rand.IntN(4)]
	switch s.rand.IntN(10) {
	case 0, 1, 2:
		s.reboot()
	case 3:
		w.Partition("gateway", peer) // For the tank, that cuts its cable.
	case 4:
		w.Heal("gateway", peer)
		s.plugIn()
	case 5:
		w.Unplug("gateway", "/dev/ttyUSB0")
	case 6, 7:
		w.StepClock("gateway", time.Duration(s.rand.IntN(72)-30)*time.Hour)
		if s.rand.IntN(4) == 0 {
			s.run(time.Minute) // The nightly job finds out within that.
		}
	case 8:
		w.Signal("gateway", syscall.SIGHUP)
	default:
		f := s.faults
		f.DiskError, f.Loss, f.Reset = s.rand.Float64()/10, s.rand.Float64()/2, s.rand.Float64()/20
		w.SetFaults(f)
	}
}

// checkRecovery ends the faults, and checks that every device is read again.
func (s *site) checkRecovery() {
	s.world.SetFaults(s.faults)
	s.plugIn()
	for _, peer := range []string{"tank", "meter", "pump"} {
		s.world.Heal("gateway", peer)
	}
	s.run(2 * time.Second)
	if s.agent.err != nil { // It could not read its settings, and a supervisor starts it again.
		s.reboot()
	}
	before := len(s.reported)
	s.run(13 * time.Second)
	read := map[string]bool{}
	for _, r := range s.reported[before:] {
		read[r.Device] = true
	}
	if !read["meter"] || !read["tank"] || !read["pump"] {
		s.t.Errorf("after the faults, only these were read: %v", read)
	}
}

// checkDisk cuts the power once more, and returns how many logs there are.
func (s *site) checkDisk() int {
	s.world.Crash("gateway")
	s.world.SetFaults(sim.Faults{})
	all, logs := onDisk(s.t, s.world.Disk("gateway"))
	kept := map[reading]int{}
	for _, r := range all {
		r.Time = r.Time.UTC()
		kept[r]++
		if want, ok := values[r.Device]; !ok || r.Value != want {
			s.t.Errorf("the disk has a false reading: %v", r)
		}
	}
	for _, r := range s.reported {
		r.Time = r.Time.UTC()
		kept[r]--
		if kept[r] < 0 {
			s.t.Fatalf("a reading that was reported as stored is lost: %v", r)
		}
	}
	return logs
}

func seeds() int {
	if os.Getenv("AXLE_FULL") == "1" {
		return 500
	}
	return 50
}

func TestNoStoredReadingIsLost(t *testing.T) {
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(quiet.Logger)
	var runs, readings, archived int
	sim.Test(t, sim.Options{Runs: seeds()}, func(t *testing.T, w *sim.World) {
		s := newSite(t, w)
		for range 15 {
			s.run(time.Duration(s.rand.Int64N(int64(2 * time.Second))))
			s.disturb()
		}
		s.checkRecovery()
		s.run(time.Duration(s.rand.Int64N(int64(time.Second))))
		runs, readings, archived = runs+1, readings+len(s.reported), archived+max(s.checkDisk()-1, 0)
	})
	t.Logf("%d runs stored %d readings and archived %d logs", runs, readings, archived)
	if runs == seeds() && archived == 0 {
		t.Error("the nightly job never ran")
	}
}
