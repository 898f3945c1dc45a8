package dialogue

import (
	"bytes"
	"slices"
	"strings"

	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/probers/revocation"
	"github.com/axle/axle/cmd/axle/internal/probers/sensor"
)

var descExpect = &probe.Desc{Name: "probe_expect_info", Help: "Text that the dialogue captured."}

// lineConn is the part of a stream.Conn that a dialogue reads and writes.
type lineConn interface {
	// Peek waits until n bytes are buffered, and returns all that are, also with an error.
	Peek(n int) ([]byte, error)
	Consume(n int)
	Write(b []byte) (int, error)
}

// dialogue plays the steps of a module on a connection. Nothing that it decides
// depends on how the bytes are split into reads.
type dialogue struct {
	*probe.Report
	settings *Settings
	conn     lineConn
	secrets  []string // for each step, or nil

	out      []byte // what the current step will send
	lineEnd  string // of the line that was consumed last, if nothing was consumed since
	captured []probe.Label
}

// play runs step i up to its starttls, which is the caller's.
func (d *dialogue) play(i int) error {
	s := &d.settings.Steps[i]
	d.Step = uint16(i + 1)
	d.out = append(d.out[:0], s.Send...)
	if s.Pattern() != nil {
		if err := d.expect(s); err != nil {
			return err
		}
	}
	if s.ExpectBytes != "" {
		if err := d.expectBytes(s.ExpectBytes); err != nil {
			return err
		}
	}
	if s.ReadUntil != "" {
		if err := d.readUntil(s.ReadUntil); err != nil {
			return err
		}
	}
	secret := ""
	if d.secrets != nil {
		secret = d.secrets[i]
	}
	return d.send(s, secret)
}

// capture expands the step's send and labels from the text that its pattern matched.
func (d *dialogue) capture(s *Step, text []byte) {
	if s.Labels == nil && !strings.Contains(string(s.Send), "$") {
		return
	}
	pattern := s.Pattern()
	match := pattern.FindSubmatchIndex(text)
	d.out = pattern.Expand(d.out[:0], []byte(s.Send), text, match)
	for _, l := range s.Labels {
		l.Value = sensor.LabelValue(string(d.Scrub(pattern.Expand(nil, []byte(l.Value), text, match))))
		d.captured = append(slices.DeleteFunc(d.captured, func(old probe.Label) bool { return old.Name == l.Name }), l)
	}
}

func (d *dialogue) send(s *Step, secret string) error {
	d.out = append(d.out, s.SendBytes...)
	if len(d.out) == 0 && secret == "" {
		return nil
	}
	shown := d.out
	if secret != "" {
		shown = append(bytes.Clone(d.Scrub(shown)), probe.SecretMark...)
	}
	d.Sent(bytes.TrimSuffix(shown, []byte("\r")))
	d.out = append(d.out, secret...)
	switch {
	case s.SendBytes != "":
	case d.settings.LineEnding == "crlf":
		d.out = append(d.out, "\r\n"...)
	default:
		d.out = append(d.out, '\n')
	}
	if _, err := d.conn.Write(d.out); err != nil {
		return probe.During("sending", err)
	}
	return nil
}

// addCaptured adds one sample with the labels of every step that was reached.
func (d *dialogue) addCaptured() {
	if d.captured != nil {
		slices.SortFunc(d.captured, func(a, b probe.Label) int { return strings.Compare(a.Name, b.Name) })
		d.Add(descExpect, 1, d.captured...)
	}
}

// Gives implements probe.Predictable.
func (*Settings) Gives(metric string) bool {
	return probe.Among(metric, probe.ConnectionMetrics, revocation.Metrics, []*probe.Desc{descExpect})
}
