package simulated

import (
	"syscall"
	"time"

	"github.com/axle/axle/internal/saturate"
)

// How long Linux tries, by default, before it gives a peer up.
const (
	connectPatience = 127 * time.Second
	sendPatience    = 925 * time.Second
	keepAliveProbes = 9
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

// wire is what one end has on its way to the other, in order. Acknowledgements
// and window updates are not on it: they take no time.
type wire struct {
	segments []segment
	alarm    alarm // for the first one's arrival; while held, for giving up
	held     bool  // the peer cannot be reached
	finSent  bool

	prober *alarm // keep-alive probes, sent only when the peer may be gone
	probes int
}

func (s *stream) travel() time.Duration {
	w := s.machine.world
	if s.unix {
		return w.now()
	}
	return saturate.Add(w.now(), w.delay(s.outward()))
}

func (s *stream) emit(f flag, size int) {
	if n := len(s.wire.segments); n > 0 && s.wire.segments[n-1].flag == rst {
		return
	}
	at := s.travel()
	if s.wire.segments = append(s.wire.segments, segment{f, size, at}); len(s.wire.segments) == 1 {
		s.machine.world.alarms.set(&s.wire.alarm, at)
	}
}

// transmit sends what the peer has room for, and then the end of the stream.
func (s *stream) transmit() {
	if s.dead || !s.established {
		return
	}
	w, p := s.machine.world, &s.out
	for limit := min(p.len(), s.outward().bufferSize()); p.sent < limit; {
		n := w.piece(s.outward(), limit-p.sent)
		p.sent += n
		s.emit(data, n)
	}
	if s.shut && p.sent == p.len() && !s.wire.finSent {
		s.wire.finSent = true
		s.emit(fin, 0)
	}
}

// arrive delivers the first segment, if it can.
func (s *stream) arrive() {
	w, v := s.machine.world, &s.wire
	first := v.segments[0]
	switch {
	case v.held:
		s.giveUp()
		return
	case !s.unix && !s.machine.reaches(s.remote):
		patience := sendPatience
		if !s.established {
			patience = connectPatience
		}
		if s.dead {
			s.vanish() // Nobody is left to send it again.
			return
		}
		v.held = true
		w.note(held, s, 0)
		w.alarms.set(&v.alarm, w.now()+patience)
		return
	case len(v.segments) == 1:
		v.segments = v.segments[:0]
	default:
		v.segments = v.segments[1:]
		w.alarms.set(&v.alarm, v.segments[0].at)
	}
	if first.flag == syn {
		s.answer()
	} else if s.peer != nil {
		s.peer.receive(first)
	}
}

// resume sends again what was held, now that the peer may be in reach.
func (s *stream) resume() {
	if s.wire.held && s.machine.reaches(s.remote) {
		s.wire.held = false
		s.machine.world.alarms.set(&s.wire.alarm, s.travel())
	}
}

func (s *stream) receive(g segment) {
	w := s.machine.world
	switch {
	case s.dead:
		if g.flag != rst && (g.flag != fin || !s.outEnded()) {
			s.emit(rst, 0)
		}
	case g.flag == rst:
		s.reset()
	case g.flag == synAck:
		s.established, s.announce = true, true
		w.note(connected, s, 0)
		s.emit(ack, 0)
		notify(s)
	case g.flag == ack:
		l := s.listener
		s.established, s.listener = true, nil
		l.take(s)
	case g.flag == fin:
		s.inEnded = true
		w.note(sawEnd, s, 0)
		notify(s)
		if s.peer.orphaned {
			s.peer.die()
		}
	case s.orphaned:
		s.abort() // Nobody will read it.
	case !s.unix && w.chance(s.peer.outward().Reset):
		s.reset()
		s.peer.reset()
	default:
		s.peer.out.arrived += g.size
		w.note(delivered, s, g.size)
		notify(s)
		notify(s.peer)
	}
}

// reset ends the stream as a reset from outside does. What had arrived can
// still be read.
func (s *stream) reset() {
	switch {
	case !s.established:
		s.fail(refused, syscall.ECONNREFUSED)
	case s.inEnded:
		s.fail(wasReset, syscall.EPIPE)
	default:
		s.fail(wasReset, syscall.ECONNRESET)
	}
}

func (s *stream) giveUp() {
	s.silence()
	s.fail(timedOut, syscall.ETIMEDOUT)
	s.leavePeer()
}

func (s *stream) fail(how kind, errno syscall.Errno) {
	if s.dead {
		return
	}
	s.machine.world.note(how, s, 0)
	s.pending, s.announce = errno, s.announce || s.dialled && !s.established
	s.silence()
	s.die()
	notify(s)
}

// abort drops what has not left, and sends a reset after the rest.
func (s *stream) abort() {
	if s.wire.held {
		s.silence()
	}
	s.die()
	s.emit(rst, 0)
}

// vanish ends the stream without a word to its peer.
func (s *stream) vanish() {
	s.silence()
	s.die()
	s.leavePeer()
}

// leavePeer sees to it that the peer finds out, when it next sends or probes.
func (s *stream) leavePeer() {
	if p := s.peer; p != nil && !p.dead {
		if p.suspect(); p.out.sent < p.out.len() || !p.established || p.orphaned {
			p.emit(ack, 0) // It would ask for room, or repeat itself.
		}
	}
}

// silence takes the stream's segments off the wire.
func (s *stream) silence() {
	s.wire.segments, s.wire.held = nil, false
	s.machine.world.alarms.clear(&s.wire.alarm)
}

// die makes the kernel forget the stream.
func (s *stream) die() {
	if s.dead {
		return
	}
	m := s.machine
	s.dead = true
	last := len(m.streams) - 1
	m.streams[s.index], m.streams[last].index = m.streams[last], s.index
	m.streams[last], m.streams = nil, m.streams[:last]
	if s.dialled {
		delete(m.dialling, s.local.Port())
	}
	if s.wire.prober != nil {
		m.world.alarms.clear(s.wire.prober)
	}
}

// suspect starts keep-alive probes, if the stream has them.
func (s *stream) suspect() {
	v := &s.wire
	if s.keepAlive <= 0 || s.dead || v.prober != nil {
		return
	}
	w := s.machine.world
	v.prober, v.probes = &alarm{ring: s.probe}, 0
	w.alarms.set(v.prober, saturate.Add(w.now(), s.keepAlive))
}

func (s *stream) probe() {
	w, v := s.machine.world, &s.wire
	answered := s.machine.reaches(s.remote) && s.remote.reaches(s.machine)
	switch {
	case !answered && v.probes == keepAliveProbes:
		s.giveUp()
	case !answered:
		v.probes++
		w.alarms.set(v.prober, saturate.Add(w.now(), s.keepAlive))
	case s.peer != nil && s.peer.dead && !s.inEnded && len(s.peer.wire.segments) == 0:
		s.reset()
	default:
		v.prober = nil
	}
}
