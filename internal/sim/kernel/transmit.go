package kernel

import (
	"cmp"
	"syscall"
	"time"

	"github.com/axle/axle/internal/saturate"
	"github.com/axle/axle/internal/sim/trace"
	"github.com/axle/axle/internal/sim/world"
)

// How long Linux tries, by default, before it gives a peer up.
const (
	connectPatience = 127 * time.Second
	sendPatience    = 925 * time.Second
	keepAliveProbes = 9
	synRepeats      = 6
)

type flag uint8

const (
	syn flag = iota
	synAck
	ack
	data
	fin
	rst
)

type segment struct {
	flag flag
	size int
	at   time.Duration
}

// flight is what one end has on its way to the other, in order. Acknowledgements
// and window updates are not on it: they take no time.
type flight struct {
	segments []segment
	alarm    world.Alarm // for the first one's arrival; while held, for giving up
	held     bool        // the peer cannot be reached
	finSent  bool
	expired  bool // the last repeat of the first packet went unanswered
	repeats  int  // of the first packet

	prober *world.Alarm // keep-alive probes, sent only when the peer may be gone
	probes int
}

func (s *Stream) travel() time.Duration {
	w := s.world
	if s.unix {
		return w.Elapsed()
	}
	return saturate.Add(w.Elapsed(), w.Delay(s.outward()))
}

func (s *Stream) emit(f flag, size int) {
	if n := len(s.flight.segments); n > 0 && s.flight.segments[n-1].flag == rst {
		return
	}
	at := s.travel()
	s.flight.segments = append(s.flight.segments, segment{f, size, at})
	if len(s.flight.segments) == 1 {
		s.world.Set(&s.flight.alarm, at)
	}
}

// transmit sends what the peer has room for, and then the end of the stream.
func (s *Stream) transmit() {
	if s.dead || !s.established {
		return
	}
	w, p := s.world, &s.out
	for limit := min(p.len(), s.outward().BufferSize()); p.sent < limit; {
		n := w.Piece(s.outward(), limit-p.sent)
		p.sent += n
		s.emit(data, n)
	}
	if s.shut && p.sent == p.len() && !s.flight.finSent {
		s.flight.finSent = true
		s.emit(fin, 0)
	}
}

// arrive delivers the first segment, if it can.
func (s *Stream) arrive() {
	w, v := s.world, &s.flight
	first := v.segments[0]
	switch {
	case v.held || v.expired:
		s.giveUp()
		return
	case !s.unix && !s.kernel.Reaches(s.remote.Host):
		patience := sendPatience
		if !s.established {
			patience = connectPatience
		}
		if s.dead {
			s.vanish() // Nobody is left to send it again.
			return
		}
		v.held = true
		w.Note(trace.Held, s, 0)
		w.Set(&v.alarm, w.Elapsed()+cmp.Or(s.patience, patience))
		return
	case first.flag == syn && s.findsBacklogFull():
		s.repeatSyn()
		return
	case len(v.segments) == 1:
		v.segments = v.segments[:0]
	default:
		v.segments = v.segments[1:]
		w.Set(&v.alarm, v.segments[0].at)
	}
	if first.flag == syn {
		s.answer()
	} else if s.peer != nil {
		s.peer.receive(first)
	}
}

// repeatSyn waits as Linux does when a dial gets no answer: a second, and then
// twice as long each time.
func (s *Stream) repeatSyn() {
	w, v := s.world, &s.flight
	w.Note(trace.BacklogFull, s, 0)
	w.Set(&v.alarm, w.Elapsed()+time.Second<<v.repeats)
	v.repeats++
	v.expired = v.repeats > synRepeats
}

// resume sends again what was held, now that the peer may be in reach.
func (s *Stream) resume() {
	if s.flight.held && s.kernel.Reaches(s.remote.Host) {
		s.flight.held = false
		s.world.Set(&s.flight.alarm, s.travel())
	}
}

func (s *Stream) receive(g segment) {
	w := s.world
	switch {
	case s.dead:
		if g.flag == fin && s.OutputEnded() {
			s.inEnded = true // The kernel still acknowledges it.
		} else if g.flag != rst {
			s.emit(rst, 0)
		}
	case g.flag == rst:
		s.reset()
	case g.flag == synAck:
		s.established = true
		w.Note(trace.Connected, s, 0)
		s.emit(ack, 0)
		s.notify()
	case g.flag == ack:
		l := s.listener
		s.established, s.listener = true, nil
		l.take(s)
	case g.flag == fin:
		s.inEnded = true
		w.Note(trace.SawEnd, s, 0)
		s.notify()
		if s.peer.orphaned {
			s.peer.die()
		}
	case s.orphaned:
		s.abort() // Nobody will read it.
	case !s.unix && w.Chance(s.peer.outward().Reset):
		s.reset()
		s.peer.reset()
	default:
		s.peer.out.arrived += g.size
		w.Note(trace.Delivered, s, g.size)
		s.notify()
		s.peer.notify()
	}
}

// reset ends the stream as a reset from outside does. What had arrived can
// still be read.
func (s *Stream) reset() {
	switch {
	case !s.established:
		s.fail(trace.Refused, syscall.ECONNREFUSED)
	case s.inEnded && !s.unix && s.OutputEnded():
		s.die() // Both sides had finished, so it is no error.
	case s.inEnded && !s.unix:
		s.fail(trace.WasReset, syscall.EPIPE)
	default:
		s.fail(trace.WasReset, syscall.ECONNRESET)
	}
}

func (s *Stream) giveUp() {
	s.silence()
	s.fail(trace.TimedOut, syscall.ETIMEDOUT)
	s.leavePeer()
}

func (s *Stream) fail(how trace.Kind, errno syscall.Errno) {
	if s.dead {
		return
	}
	s.world.Note(how, s, 0)
	s.pending = errno
	s.silence()
	s.die()
	s.notify()
}

// abort drops what has not left, and sends a reset after the rest.
func (s *Stream) abort() {
	if s.flight.held {
		s.silence()
	}
	s.die()
	s.emit(rst, 0)
}

// vanish ends the stream without a word to its peer.
func (s *Stream) vanish() {
	s.silence()
	s.die()
	s.leavePeer()
}

// leavePeer sees to it that the peer finds out, when it next sends or probes.
func (s *Stream) leavePeer() {
	if p := s.peer; p != nil && !p.dead {
		p.suspect()
		if p.out.sent < p.out.len() || !p.established || p.orphaned {
			p.emit(ack, 0) // It would ask for room, or repeat itself.
		}
	}
}

// silence takes the stream's segments off the wire.
func (s *Stream) silence() {
	s.flight.segments, s.flight.held = nil, false
	s.world.Clear(&s.flight.alarm)
}

// die makes the kernel forget the stream.
func (s *Stream) die() {
	if s.dead {
		return
	}
	k := s.kernel
	s.dead = true
	last := len(k.streams) - 1
	k.streams[s.index], k.streams[last].index = k.streams[last], s.index
	k.streams[last], k.streams = nil, k.streams[:last]
	if s.dialled {
		k.releasePort(s.local.Port())
	}
	if s.flight.prober != nil {
		s.world.Clear(s.flight.prober)
	}
}

// suspect starts keep-alive probes, if the stream has them.
func (s *Stream) suspect() {
	v := &s.flight
	if s.keepAlive <= 0 || s.dead || v.prober != nil {
		return
	}
	w := s.world
	v.prober, v.probes = &world.Alarm{Ring: s.probe}, 0
	w.Set(v.prober, saturate.Add(w.Elapsed(), s.keepAlive))
}

func (s *Stream) probe() {
	w, v := s.world, &s.flight
	answered := s.kernel.Reaches(s.remote.Host) && s.remote.Reaches(s.kernel.Host)
	switch {
	case !answered && v.probes == keepAliveProbes:
		s.giveUp()
	case !answered:
		v.probes++
		w.Set(v.prober, saturate.Add(w.Elapsed(), s.keepAlive))
	case s.peer != nil && s.peer.dead && !s.inEnded && len(s.peer.flight.segments) == 0:
		s.reset()
	default:
		v.prober = nil
	}
}
