package fsm

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"github.com/axle/axle/port"
)

// publishFrames publishes the whole frames in p's input, for as long as p is the link's port. An error from it ends
// the connection.
func (k *Link) publishFrames(p *port.Port, streamEnded bool) error {
	for p == k.port && len(p.Data()) > 0 {
		advance, frame, err := k.split(p, streamEnded)
		final := errors.Is(err, bufio.ErrFinalToken)
		switch {
		case final:
			advance = 0
		case err != nil:
			return err
		case advance < 0:
			return bufio.ErrNegativeAdvance
		case advance > len(p.Data()):
			return bufio.ErrAdvanceTooFar
		case advance == 0 && frame == nil:
			return nil
		case advance == 0:
			return io.ErrNoProgress
		}
		frame = bytes.Clone(frame)
		p.Consume(advance)
		if frame != nil && p == k.port {
			k.backoff = k.options.MinBackoff
			logError(k.Object, Message.Publish(k.Object, frame))
		}
		if final {
			return io.EOF
		}
	}
	return nil
}

func (k *Link) split(p *port.Port, streamEnded bool) (advance int, frame []byte, err error) {
	datagram := k.datagrams
	switch {
	case k.options.Split != nil:
		return k.options.Split(p.Data(), streamEnded || datagram)
	case datagram:
		return bufio.ScanLines(p.Data(), true)
	}
	// Until goes on where it stopped, so a long line that trickles in is searched only once.
	return bufio.ScanLines(p.Until("\n"), false)
}
