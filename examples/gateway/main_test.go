package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/coro"
	"github.com/axle/axle/http1"
	"github.com/axle/axle/port"
	"github.com/axle/axle/sim"
	"github.com/axle/axle/stream"
	"github.com/axle/axle/websocket"
)

var (
	sensors = []string{"sensor0", "sensor1", "sensor2", "sensor3"}
	quiet   = axle.Options{Logger: slog.New(slog.DiscardHandler)}
)

// site is the real gateway among simulated sensors and viewers. A sensor's value is its number, in millions, plus the
// milliseconds since the start. So a value shows where and when it was read.
type site struct {
	t       *testing.T
	world   *sim.World
	program *sim.Program
	gateway *sim.Process
	office  *axle.Loop
	began   time.Time
	viewers []*viewer
}

// viewer does what the page does.
type viewer struct {
	shown map[string]reading
	ended error // of its latest connection
}

func newSite(t *testing.T, w *sim.World, program *sim.Program) *site {
	w.SetFaults(sim.Faults{Latency: time.Millisecond, Jitter: time.Millisecond, Split: true})
	s := &site{t: t, world: w, program: program, office: w.Host("office", quiet), began: time.Now()}
	for _, host := range sensors {
		s.start(host)
	}
	s.start("gateway")
	for range 3 {
		v := new(viewer)
		s.viewers = append(s.viewers, v)
		coro.Spawn(s.office, func(c *coro.Co) error {
			for c.Sleep(time.Second) == nil {
				if conn, err := websocket.Dial(c, "ws://gateway/live", websocket.Options{PingInterval: 2 * time.Second, HandshakeTimeout: 2 * time.Second}); err == nil {
					v.ended = s.watch(c, v, conn)
				}
			}
			return nil
		})
	}
	return s
}

func (s *site) start(host string) {
	if host == "gateway" {
		args := []string{"-listen", ":80"}
		for _, sensor := range sensors {
			args = append(args, sensor+":7000")
		}
		s.gateway = s.world.Exec(host, sim.Command{Program: s.program, Args: args})
		return
	}
	_, err := stream.Serve(s.world.Host(host, quiet), "tcp", ":7000", port.Options{}, func(_ *coro.Co, conn *stream.Conn) error {
		for lines := bufio.NewScanner(conn); lines.Scan() && lines.Text() == "READ"; {
			fmt.Fprintln(conn, base(host)+float64(time.Since(s.began).Milliseconds()))
		}
		return nil
	})
	if err != nil {
		s.t.Error(err)
	}
}

func base(sensor string) float64 { return 1e6 * float64(sensor[len("sensor")]-'0') }

func (s *site) age(r reading) time.Duration {
	return time.Since(s.began) - time.Duration(r.Value-base(r.Device))*time.Millisecond
}

func (s *site) watch(c *coro.Co, v *viewer, conn *websocket.Conn) error {
	v.shown = map[string]reading{}
	defer clear(v.shown)
	for {
		m, err := conn.Receive(c)
		if err != nil {
			return err
		}
		var r reading
		if err := json.Unmarshal(m.Data, &r); err != nil {
			s.t.Errorf("%q: %v", m.Data, err)
			continue
		}
		if r.Error == "" && (s.age(r) < 0 || s.age(r) > time.Since(s.began) || r.Value < v.shown[r.Device].Value) {
			s.t.Errorf("%+v is from another sensor, or older than %+v", r, v.shown[r.Device])
		}
		v.shown[r.Device] = r
	}
}

func (s *site) run(d time.Duration) {
	s.t.Helper()
	if err := s.world.Run(d); err != nil {
		s.t.Fatal(err)
	}
}

// expect checks that every viewer, and Prometheus, sees a fresh value of each sensor but the dead one.
func (s *site) expect(dead string) {
	s.t.Helper()
	metrics := s.scrape()
	for _, sensor := range sensors {
		device, up := sensor+":7000", map[bool]int{true: 1}[sensor != dead]
		for i, v := range s.viewers {
			if r, ok := v.shown[device]; !ok || (r.Error == "") != (up == 1) || up == 1 && s.age(r) > 2*time.Second {
				s.t.Errorf("for %s viewer %d shows %+v", device, i, r)
			}
		}
		if !strings.Contains(metrics, fmt.Sprintf("device_up{device=%q} %d\n", device, up)) ||
			strings.Count(metrics, fmt.Sprintf("device_value{device=%q}", device)) != up {
			s.t.Errorf("for %s the metrics are wrong:\n%.1000s", device, metrics)
		}
	}
}

func (s *site) scrape() (metrics string) {
	coro.Spawn(s.office, func(*coro.Co) error {
		client := &http.Client{Transport: http1.NewTransport(s.office, http1.TransportOptions{DisableKeepAlives: true})}
		response, err := client.Get("http://gateway/metrics")
		if err != nil {
			metrics = err.Error()
			return nil
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		metrics = string(body)
		return err
	})
	s.run(2 * time.Second)
	return metrics
}

func (s *site) terminate(limit time.Duration) {
	s.t.Helper()
	s.gateway.Signal(syscall.SIGTERM)
	if status, err := s.gateway.Wait(limit); status != 0 || err != nil {
		s.t.Errorf("after SIGTERM the status is %d, %v:\n%s", status, err, s.gateway.Output())
	}
	s.run(100 * time.Millisecond)
}

func TestGatewayRecoversFromChaosAndDrains(t *testing.T) {
	program, runs := sim.Build(t, ".", sim.BuildOptions{}), 3
	if os.Getenv("AXLE_FULL") == "1" {
		runs = 30
	}
	sim.Test(t, sim.Options{Runs: runs}, func(t *testing.T, w *sim.World) {
		s := newSite(t, w, program)
		w.Chaos(sim.ChaosOptions{Hosts: append([]string{"gateway"}, sensors...), For: 40 * time.Second, Restart: s.start})
		s.run(70 * time.Second)
		s.expect("")
		s.terminate(2 * time.Second)
		for i, v := range s.viewers {
			if farewell, ok := errors.AsType[*websocket.CloseError](v.ended); !ok || farewell.Code != websocket.CloseGoingAway {
				t.Errorf("viewer %d was left with %v", i, v.ended)
			}
		}
	})
}

func TestSilentSensorIsShownAsFailed(t *testing.T) {
	program := sim.Build(t, ".", sim.BuildOptions{})
	sim.Test(t, sim.Options{}, func(t *testing.T, w *sim.World) {
		s := newSite(t, w, program)
		s.run(3 * time.Second)
		s.expect("")
		w.Partition("gateway", "sensor1")
		s.run(4 * time.Second)
		s.expect("sensor1")
	})
}

func TestSilentViewersDoNotHoldUpTheEnd(t *testing.T) {
	program := sim.Build(t, ".", sim.BuildOptions{})
	sim.Test(t, sim.Options{}, func(t *testing.T, w *sim.World) {
		s := newSite(t, w, program)
		s.run(3 * time.Second)
		w.Partition("gateway", "office")
		s.terminate(grace + 2*time.Second)
	})
}

func TestOneSeedGivesOneHistory(t *testing.T) {
	program, digests := sim.Build(t, ".", sim.BuildOptions{}), map[uint64]bool{}
	for range 2 {
		sim.Test(t, sim.Options{Seed: 1}, func(t *testing.T, w *sim.World) {
			s := newSite(t, w, program)
			w.Chaos(sim.ChaosOptions{Hosts: append([]string{"gateway"}, sensors...), For: 10 * time.Second, Restart: s.start})
			s.run(15 * time.Second)
			s.scrape()
			digests[w.Digest()] = true
		})
	}
	if len(digests) != 1 {
		t.Error("two runs of one seed differ")
	}
}
