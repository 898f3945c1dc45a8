// Sensors polls three simulated sensors. One of them hangs on its third
// reading and is evicted, while the others keep time.
//
//	go run ./examples/sensors
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/sched"
)

// A sensor stands for a device that is slow to read, as those on an I²C bus are.
type sensor struct {
	name    string
	period  time.Duration
	takes   time.Duration
	hangsAt int // the reading that never comes; 0 for none
	reads   int // needs no lock, since the runs of one task never overlap
}

// read blocks, so it is run off the loop.
func (s *sensor) read(ctx context.Context) error {
	answer := time.After(s.takes)
	s.reads++
	if s.reads == s.hangsAt {
		answer = nil
	}
	select {
	case <-answer:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func main() {
	if err := poll(os.Stdout, axle.Auto); err != nil {
		log.Fatal(err)
	}
}

// poll polls the sensors for a little over two seconds, and reports on them.
func poll(out io.Writer, backend axle.Backend) error {
	loop, err := axle.New(axle.Options{Backend: backend})
	if err != nil {
		return err
	}
	defer loop.Close() // closes the scheduler too

	start := loop.Now()
	s, err := sched.New(sched.Options{
		Loop:          loop,
		Timeout:       400 * time.Millisecond,
		CleanupPeriod: 100 * time.Millisecond,
		OnEvict: func(info sched.Info) {
			fmt.Fprintf(out, "%s evicted at %v: reading %d had no answer\n",
				info.Name, loop.Now().Sub(start).Round(time.Millisecond), info.Runs)
		},
	})
	if err != nil {
		return err
	}
	for _, device := range []*sensor{
		{name: "temperature", period: 100 * time.Millisecond, takes: 30 * time.Millisecond},
		{name: "fan", period: 250 * time.Millisecond, takes: 120 * time.Millisecond},
		{name: "voltage", period: 200 * time.Millisecond, takes: 10 * time.Millisecond, hangsAt: 3},
	} {
		task := sched.Task{Name: device.name, Period: device.period, Func: sched.Blocking(device.read)}
		if _, err := s.Add(task); err != nil {
			return err
		}
	}

	loop.After(2050*time.Millisecond, loop.Stop)
	if err := loop.Run(context.Background()); err != nil {
		return err
	}
	for info := range s.Tasks() {
		fmt.Fprintf(out, "%s: %d runs, %d missed, accuracy %.1f%%\n", info.Name, info.Runs, info.Missed, info.Accuracy)
	}
	stats := s.Stats()
	fmt.Fprintf(out, "evictions: %d; the latest start was %v late\n", stats.Evictions, stats.Lateness.Max.Round(time.Microsecond))
	return nil
}
