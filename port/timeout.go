package port

import (
	"os"
	"time"
)

// deadline returns when a timeout that starts now ends, or zero for none.
func (p *Port) deadline(timeout time.Duration) time.Duration {
	if timeout <= 0 {
		return 0
	}
	return p.loop.Deadline(timeout)
}

// retime sets the port's timer for the earlier of its deadlines.
func (p *Port) retime() {
	at := p.readBy
	if at == 0 || p.writeBy != 0 && p.writeBy < at {
		at = p.writeBy
	}
	switch {
	case at == p.armedAt:
		return
	case at == 0:
		p.timer.Cancel()
	case p.armedAt != 0:
		p.timer.Move(at)
	default:
		if p.onTimer == nil {
			p.onTimer = p.onDeadline
		}
		p.timer = p.loop.At(at, p.onTimer)
	}
	p.armedAt = at
}

func (p *Port) onDeadline() {
	writing := p.armedAt == p.writeBy
	p.armedAt = 0
	switch {
	case p.phase == accepting:
		p.readBy = 0
		p.loop.Driver().Receive(p.socket, !p.setup.listener.stopped)
	case p.phase == dialling:
		p.fail("dial", os.ErrDeadlineExceeded)
	case p.phase == securing:
		p.fail("handshake", os.ErrDeadlineExceeded)
	case writing && p.closing && p.shut:
		p.end(false) // The kernel has everything, and goes on trying.
	case writing && p.listens() && !p.closing:
		p.writeBy = p.deadline(p.setup.WriteTimeout) // No send ends a listener.
	case writing:
		p.fail("write", os.ErrDeadlineExceeded)
	case p.closing:
		p.checkLinger()
	default:
		p.fail("read", os.ErrDeadlineExceeded)
	}
	p.advance()
}
