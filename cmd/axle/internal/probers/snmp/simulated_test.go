package snmp_test

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/cmd/axle/internal/fakeagent"
	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/probe/probetest"
	"github.com/axle/axle/cmd/axle/internal/probers/snmp/codec"
	"github.com/axle/axle/port"
	"github.com/axle/axle/sim"
)

const (
	agentHost = "10.0.0.2"
	ports     = 8
	timeout   = 30 * time.Second
)

var auths = map[string]string{"v1": "auth: {version: 1}", "v2c": "auth: public_v2", "v3": userAuth}

// A scene is a poller and one switch, in virtual time.
type scene struct {
	*probetest.Simulation
	t     *testing.T
	world *sim.World
	agent *fakeagent.Agent
	host  *axle.Loop

	// send, if set, sends an answer in place of the agent's socket.
	send func(answer []byte, reply func([]byte), e port.Event)
}

func newScene(t *testing.T, w *sim.World, table probe.Table, settings string) *scene {
	s := &scene{t: t, world: w, agent: newAgent(fakeagent.Switch(ports)), host: w.Host(agentHost, axle.Options{})}
	s.Simulation, s.agent.Started = probetest.Simulate(t, w, probetest.Module(t, table, module(settings)), agentHost), s.host.Now()
	w.SetFaults(sim.Faults{Latency: time.Millisecond})
	s.listen(":161", func(e port.Event) {
		reply := func(answer []byte) { _, _ = e.Port.WriteToAddrPort(answer, e.From) }
		switch answer := s.agent.Answer(nil, e.Port.Data(), s.host.Now()); {
		case answer == nil:
		case s.send != nil:
			s.send(answer, reply, e)
		default:
			reply(answer)
		}
	})
	return s
}

func (s *scene) listen(address string, read func(port.Event)) *port.Port {
	listener, err := port.Listen(s.host, "udp", address, func(e port.Event) bool {
		if e.Kind == port.Read {
			read(e)
		}
		return false
	}, port.Options{})
	if err != nil || listener.SetReceiving(true) != nil {
		s.t.Fatal(err)
	}
	return listener
}

// deviceSeries leaves out what a poll says of itself.
func deviceSeries(t *testing.T, r probe.Result) map[string]float64 {
	series := probetest.Series(t, r)
	maps.DeleteFunc(series, func(name string, _ float64) bool {
		return strings.HasPrefix(name, "snmp_") || strings.HasPrefix(name, "probe_")
	})
	return series
}

// wantWhole demands every series of the switch, and for each counter the value that it had at most lag before the time that it carries.
func (s *scene) wantWhole(r probe.Result, lag time.Duration) {
	s.t.Helper()
	const perPort, others = 38, 8
	probetest.WantReason(s.t, r, probe.None, 0)
	if n := len(deviceSeries(s.t, r)); n != ports*perPort+others {
		s.t.Fatalf("%d series", n)
	}
	for _, sample := range r.AppendSamples(nil) {
		number, _ := strconv.Atoi(sample.Label("ifIndex"))
		if number > 0 && sample.Label("ifName") != fmt.Sprint("Gi1/0/", number) || sample.Desc.Counter != (sample.ReadAt != 0) {
			s.t.Fatalf("%s has the labels %v and the time %d", sample.Desc.Name, sample.Labels, sample.ReadAt)
		}
		column, known := checkedColumns[sample.Desc.Name]
		if !known {
			continue
		}
		name := oid(column).Append(uint32(number))
		o := s.agent.Objects[slices.IndexFunc(s.agent.Objects, func(o fakeagent.Object) bool { return bytes.Equal(o.Name, name) })]
		uptime := time.UnixMilli(sample.ReadAt + 1).Sub(s.agent.Started)
		least, most := o.At(max(uptime-lag, 0), nil).Int(), o.At(max(uptime, 0), nil).Int()
		if sample.Value < float64(least) || sample.Value > float64(most) {
			s.t.Fatalf("%s of port %d is %v, want %d to %d", sample.Desc.Name, number, sample.Value, least, most)
		}
	}
}

var checkedColumns = map[string]string{
	"ifOperStatus": "1.3.6.1.2.1.2.2.1.8", "ifInErrors": "1.3.6.1.2.1.2.2.1.14", "ifHCInOctets": "1.3.6.1.2.1.31.1.1.1.6", "ifHCOutOctets": "1.3.6.1.2.1.31.1.1.1.10",
}

func eachVersion(t *testing.T, runs int, test func(*testing.T, *scene)) {
	for name, auth := range auths {
		t.Run(name, func(t *testing.T) {
			sim.Test(t, sim.Options{Runs: runs}, func(t *testing.T, w *sim.World) { test(t, newScene(t, w, builtIn, auth)) })
		})
	}
}

func TestCountersCarryTheTimeAtWhichEachWasRead(t *testing.T) {
	eachVersion(t, 1, func(_ *testing.T, s *scene) {
		s.world.SetFaults(sim.Faults{Latency: 20 * time.Millisecond})
		s.wantWhole(s.Once(timeout), 23*time.Millisecond)
	})
}

func TestBadNetworkGivesTheTruthOrNothing(t *testing.T) {
	passed, failed := 0, 0
	eachVersion(t, size(5, 100), func(t *testing.T, s *scene) {
		random := s.host.Rand()
		s.send = func(answer []byte, reply func([]byte), _ port.Event) {
			reply(answer)
			if random.IntN(4) == 0 { // again, perhaps in the next poll
				s.host.After(time.Duration(random.Int64N(int64(time.Minute))), func() { reply(answer) })
			}
		}
		for _, loss := range []float64{0.01, 0.1, 0.5} {
			jitter := []time.Duration{5 * time.Millisecond, 50 * time.Millisecond, 3 * time.Second}[random.IntN(3)]
			s.world.SetFaults(sim.Faults{Latency: time.Millisecond, Jitter: jitter, Loss: loss, Reorder: 0.3})
			r := s.Once(time.Minute)
			if r.Success() {
				passed++
				s.wantWhole(r, 12*time.Second) // for which a request is awaited
			} else {
				failed++
				if len(r.Columns()) > 0 || r.Reason != probe.Timeout && !strings.Contains(r.Message(), "most likely") {
					t.Fatalf("%s: %s, with %d columns", r.Reason, r.Message(), len(r.Columns()))
				}
			}
		}
		s.world.SetFaults(sim.Faults{Latency: time.Millisecond})
		s.wantWhole(s.Once(timeout), 4*time.Millisecond)
	})
	if passed == 0 || failed == 0 {
		t.Errorf("%d polls passed and %d failed, so one outcome was not tried", passed, failed)
	}
}

// midWalk changes the answers that hold ifInOctets of port 3.
func midWalk(change func(request, response *codec.PDU, place int)) func(request, response *codec.Message) bool {
	return func(request, response *codec.Message) bool {
		place := slices.IndexFunc(response.PDU.Bindings, func(b codec.Binding) bool { return bytes.Equal(b.Name, oid("1.3.6.1.2.1.2.2.1.10.3")) })
		if place >= 0 {
			change(&request.PDU, &response.PDU, place)
		}
		return true
	}
}

func withStatus(status codec.Status) func(_, _ *codec.PDU, _ int) {
	return func(request, response *codec.PDU, _ int) {
		response.Status, response.Bindings = status, slices.Clone(request.Bindings)
	}
}

func TestWalkThatIsCutShortFailsWithTheTrueReason(t *testing.T) {
	for name, c := range map[string]struct {
		change func(request, response *codec.PDU, place int)
		reason probe.Reason
		words  string
	}{
		"genErr":     {withStatus(codec.GenErr), probe.Status, "walking 1.3.6.1.2.1.2: the agent answered genErr"},
		"no access":  {withStatus(codec.AuthorizationError), probe.Auth, "authorizationError"},
		"tooBig":     {withStatus(codec.TooBig), probe.Limit, "tooBig"},
		"no values":  {func(_, r *codec.PDU, _ int) { r.Bindings = nil }, probe.Limit, "tooBig"},
		"backwards":  {func(_, r *codec.PDU, i int) { r.Bindings[i].Name = oid("1.3.6.1.2.1.2.2.1.1.1") }, probe.Parse, "went backwards"},
		"back out":   {func(_, r *codec.PDU, i int) { r.Bindings[i].Name = oid("1.3.6.1.2.1.1.1.0") }, probe.Parse, "went backwards"},
		"stands":     {func(q, r *codec.PDU, _ int) { r.Bindings[0].Name = q.Bindings[0].Name }, probe.Parse, "went backwards"},
		"a bad name": {func(_, r *codec.PDU, i int) { r.Bindings[i].Name = codec.OID{0x2b, 0x80} }, probe.Parse, "not well-formed"},
		"an echo":    {func(_, r *codec.PDU, _ int) { r.Type = codec.GetBulk }, probe.Mismatch, "not a response"},
	} {
		t.Run(name, func(t *testing.T) {
			eachVersion(t, 1, func(t *testing.T, s *scene) {
				s.agent.Tamper = midWalk(c.change)
				wantFailure(t, s.Once(timeout), c.reason, c.words)
			})
		})
	}
}

func TestAgentThatFallsSilentIsNotBlamedOnTheCredentials(t *testing.T) {
	eachVersion(t, 1, func(t *testing.T, s *scene) {
		answers := 5
		s.agent.Tamper = func(_, _ *codec.Message) bool { answers--; return answers >= 0 }
		wantFailure(t, s.Once(timeout), probe.Timeout, "stopped answering")
		s.agent.Tamper = nil
		s.world.SetFaults(sim.Faults{Latency: 400 * time.Millisecond})
		wantFailure(t, s.Once(5*time.Second), probe.Timeout, "the agent was answering")
	})
}

func TestSmallAgentIsReadWhole(t *testing.T) {
	for name, shrink := range map[string]func(*codec.PDU){
		"tooBig":    func(r *codec.PDU) { r.Status, r.Bindings = codec.TooBig, nil },
		"no values": func(r *codec.PDU) { r.Bindings = nil },
		"fewer":     func(r *codec.PDU) { r.Bindings = r.Bindings[:4] },
	} {
		t.Run(name, func(t *testing.T) {
			eachVersion(t, 1, func(_ *testing.T, s *scene) {
				s.agent.Tamper = func(_, response *codec.Message) bool {
					if len(response.PDU.Bindings) > 4 {
						shrink(&response.PDU)
					}
					return true
				}
				s.wantWhole(s.Once(timeout), 4*time.Millisecond)
			})
		})
	}
}

func TestOneBadValueCostsOnlyItself(t *testing.T) {
	for name, c := range map[string]struct {
		value   codec.Value
		skipped float64
	}{
		"too long": {codec.Value{Type: codec.Counter32, Data: bytes.Repeat([]byte{1}, 12)}, 1},
		"empty":    {codec.Value{Type: codec.Integer}, 1},
		"a text":   {fakeagent.Text("n/a"), 1},
		"unknown":  {codec.Value{Type: 0x49, Data: []byte{1}}, 1},
		"absent":   {codec.Value{Type: codec.NoSuchInstance}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			eachVersion(t, 1, func(t *testing.T, s *scene) {
				want := deviceSeries(t, s.Once(timeout))
				s.agent.Tamper = midWalk(func(_, r *codec.PDU, i int) { r.Bindings[i].Value = c.value })
				r := s.Once(timeout)
				got := deviceSeries(t, r)
				maps.DeleteFunc(want, func(name string, _ float64) bool { _, found := got[name]; return found })
				if lost := slices.Collect(maps.Keys(want)); len(lost) != 1 || !strings.HasPrefix(lost[0], "ifInOctets{ifAlias=server 3,") {
					t.Errorf("%s: lost %v", r.Message(), lost)
				}
				probetest.WantSeries(t, r, map[string]float64{"snmp_scrape_values_skipped{module=interfaces}": c.skipped})
			})
		})
	}
}

const lenient = `modules:
  any: {use_unconnected_udp_socket: true, allow_nonincreasing_oids: true, max_repetitions: 100, walk: [1.3.6.1.2.1.1], metrics: [{name: n, oid: 1.3.6.1.2.1.1.7, type: gauge}]}
`

func TestEndlessWalkEnds(t *testing.T) {
	table := tableWith(t, lenient)
	for _, c := range []struct {
		next   func(n uint32) uint32
		reason probe.Reason
		words  string
	}{
		{func(n uint32) uint32 { return n % 7 }, probe.Parse, "circle"},
		{func(n uint32) uint32 { return n }, probe.Limit, "more than 500000 values"},
	} {
		sim.Test(t, sim.Options{}, func(t *testing.T, w *sim.World) {
			s, n, root, one := newScene(t, w, table, "modules: [any]"), uint32(0), slices.Clip(oid("1.3.6.1.2.1.1.7")), fakeagent.Integer(1)
			s.agent.Objects = nil
			s.agent.Tamper = func(_, response *codec.Message) bool {
				response.PDU.Bindings = response.PDU.Bindings[:0]
				for range 1000 {
					n++
					response.PDU.Bindings = append(response.PDU.Bindings, codec.Binding{Name: root.Append(c.next(n)), Value: one})
				}
				return true
			}
			wantFailure(t, s.Once(timeout), c.reason, c.words)
		})
	}
}

func TestAnswerFromAnotherAddressCountsOnlyIfTheModuleSaysSo(t *testing.T) {
	table := tableWith(t, lenient)
	for _, name := range []string{"any", "system"} {
		sim.Test(t, sim.Options{}, func(t *testing.T, w *sim.World) {
			s := newScene(t, w, table, "modules: ["+name+"]")
			other := s.listen(":162", func(port.Event) {})
			s.send = func(answer []byte, _ func([]byte), e port.Event) { _, _ = other.WriteToAddrPort(answer, e.From) }
			if r := s.Once(timeout); name == "any" {
				probetest.WantSeries(t, r, map[string]float64{"n": 2})
			} else {
				wantFailure(t, r, probe.Mismatch, "came from 10.0.0.2:162")
			}
		})
	}
}

func TestDamagedOrDowngradedAnswerOfVersion3IsNeverTaken(t *testing.T) {
	sim.Test(t, sim.Options{Runs: size(10, 200)}, func(t *testing.T, w *sim.World) {
		s := newScene(t, w, builtIn, userAuth)
		s.wantWhole(s.Once(timeout), 4*time.Millisecond)
		s.send = func(answer []byte, reply func([]byte), _ port.Event) {
			damaged := bytes.Clone(answer)
			damaged[s.host.Rand().IntN(len(damaged))] ^= 1 << s.host.Rand().IntN(8)
			reply(damaged)
			reply(answer)
		}
		s.wantWhole(s.Once(timeout), 4*time.Millisecond)
		s.send = nil
		for _, flags := range []codec.Flags{0, codec.Signed} {
			s.agent.Tamper = func(_, response *codec.Message) bool {
				response.Header.Flags &= flags
				return true
			}
			wantFailure(t, s.Once(timeout), probe.Auth, "less secure")
		}
	})
}

func TestEngineIsDiscoveredOnceAndFollowedThroughReboots(t *testing.T) {
	sim.Test(t, sim.Options{}, func(t *testing.T, w *sim.World) {
		s, reports, silent := newScene(t, w, builtIn, userAuth), 0, false
		s.agent.Tamper = func(request, response *codec.Message) bool {
			if response.PDU.Type != codec.Report {
				return true
			}
			reports++
			return !silent || len(request.Header.EngineID) == 0
		}
		poll := func(wantReports int) {
			t.Helper()
			reports = 0
			s.wantWhole(s.Once(time.Minute), 4*time.Millisecond)
			if reports != wantReports {
				t.Errorf("%d reports, want %d", reports, wantReports)
			}
		}
		poll(1)
		for range 5 { // beyond the window of 150 seconds
			poll(0)
		}
		s.agent.Boots, s.agent.Started = 2, s.host.Now()
		poll(1)
		s.agent.Boots, s.agent.EngineID = 1, []byte("second engine")
		poll(1)
		poll(0)
		s.agent.EngineID, silent = []byte("third engine"), true
		wantFailure(t, s.Once(timeout), probe.Timeout, "no answer")
		poll(1)
	})
}

func (s *scene) startMany(settings ...string) (results []probe.Result) {
	for _, one := range settings {
		request := probe.Request{Module: probetest.Module(s.t, builtIn, module(one)), Target: agentHost, Timeout: timeout}
		s.Start(request, func(r probe.Result) { results = append(results, r) })
	}
	if err := s.world.Run(timeout + time.Second); err != nil || len(results) != len(settings) {
		s.t.Fatalf("%d results: %v", len(results), err)
	}
	return results
}

func TestDeviceGetsOneRequestAtATime(t *testing.T) {
	sim.Test(t, sim.Options{Runs: 3}, func(t *testing.T, w *sim.World) {
		s, busy := newScene(t, w, builtIn, ""), false
		s.send = func(answer []byte, reply func([]byte), _ port.Event) {
			if busy {
				t.Error("a request came while another was being answered")
			}
			busy = true
			s.host.After(30*time.Millisecond, func() {
				busy = false
				reply(answer)
			})
		}
		for _, r := range s.startMany(auths["v1"], auths["v2c"], auths["v2c"], auths["v3"], auths["v3"]) {
			s.wantWhole(r, 35*time.Millisecond)
		}
	})
}

func TestPollThatOthersHeldUpIsSkippedAndNotFailed(t *testing.T) {
	sim.Test(t, sim.Options{}, func(t *testing.T, w *sim.World) {
		s := newScene(t, w, builtIn, "")
		w.SetFaults(sim.Faults{Latency: 200 * time.Millisecond}) // A poll alone takes six seconds.
		for _, r := range s.startMany(make([]string, 10)...) {
			wantFailure(t, r, probe.Local, "behind others")
		}
		w.Partition("poller", agentHost)
		for _, r := range s.startMany("", "", "") {
			wantFailure(t, r, probe.Timeout, "no answer")
		}
	})
}

func TestWrongCommunityDoesNotStarveTheRightOne(t *testing.T) {
	sim.Test(t, sim.Options{}, func(t *testing.T, w *sim.World) {
		s := newScene(t, w, builtIn, "")
		results := s.startMany("auth: {community: wrong}", "")
		s.wantWhole(results[0], 4*time.Millisecond)
		wantFailure(t, results[1], probe.Timeout, "community")
		if results[0].Duration > 3*time.Second {
			t.Errorf("the right community took %v", results[0].Duration)
		}
	})
}

func TestStreamThatIsSplitAndResetGivesTheTruth(t *testing.T) {
	sim.Test(t, sim.Options{Runs: size(10, 200)}, func(t *testing.T, w *sim.World) {
		s := newScene(t, w, builtIn, "")
		_, err := port.Listen(s.host, "tcp", ":161", func(e port.Event) bool {
			if e.Kind == port.Accept {
				_ = e.Port.SetReceiving(true)
			} else if size, _ := codec.MessageSize(e.Port.Data()); e.Kind == port.Read && size > 0 && size <= len(e.Port.Data()) {
				answer := s.agent.Answer(nil, e.Port.Data()[:size], s.host.Now())
				e.Port.Consume(size)
				_, _ = e.Port.Write(answer)
				if s.host.Rand().IntN(5) == 0 {
					e.Port.Close()
				}
			}
			return false
		}, port.Options{})
		if err != nil {
			t.Fatal(err)
		}
		w.SetFaults(sim.Faults{Latency: time.Millisecond, Split: true, Reset: 0.002})
		s.Simulation = probetest.Simulate(t, w, probetest.Module(t, builtIn, module(userAuth)), "tcp://"+agentHost)
		s.wantWhole(s.Once(timeout), time.Second)
	})
}
