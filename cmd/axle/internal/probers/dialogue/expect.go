package dialogue

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"sort"
	"strconv"
	"strings"

	"github.com/axle/axle/cmd/axle/internal/probe"
)

const (
	maxLine = 64 << 10 // without its line end

	// shownSkips is how many of the lines that a step skips go into the transcript.
	shownSkips = 8
)

var errLongLine = probe.Failf(probe.Limit, "a line is longer than 64 KiB")

// line is the first line of the input, as far as it has arrived.
type line struct {
	text  []byte // without its end, and cut at maxLine
	size  int    // of all its bytes
	ended bool
	long  bool
}

// firstLine looks for the line's end from offset on.
func firstLine(data []byte, offset int) line {
	l := line{text: data, size: len(data)}
	if i := bytes.IndexByte(data[offset:], '\n'); i >= 0 {
		l = line{text: data[:offset+i], size: offset + i + 1, ended: true}
	}
	// On an unfinished line a final CR is held back, since LF may follow.
	if n := len(l.text); n > 0 && l.text[n-1] == '\r' {
		l.text = l.text[:n-1]
	}
	l.long = len(l.text) > maxLine
	if l.long {
		l.text = l.text[:maxLine]
	}
	return l
}

// expect reads lines until one settles the step.
func (d *dialogue) expect(s *Step) error {
	for skipped, seen := 0, 0; ; {
		data, err := d.conn.Peek(seen + 1)
		l := firstLine(data, min(seen, len(data)))
		whole := !l.long && (l.ended || l.size > 0 && errors.Is(err, io.EOF))
		switch {
		case s.ExpectPrompt != nil && l.size > 0 && s.ExpectPrompt.Match(l.text):
			d.noteSkipped(skipped)
			return d.takePrompt(s, l.text)
		case whole && s.Reject != nil && s.Reject.Match(l.text):
			d.noteSkipped(skipped)
			return d.reject(s, l.text)
		case whole && s.Expect != nil && s.Expect.Match(l.text):
			d.noteSkipped(skipped)
			d.take(s, l.text, data[:l.size])
			return nil
		case whole:
			skipped++
			if skipped <= shownSkips {
				d.Received(l.text)
			}
			d.conn.Consume(l.size)
			seen = 0
		case l.long || err != nil:
			d.noteSkipped(skipped)
			return d.giveUp(s, l, skipped, err)
		default:
			seen = l.size
		}
	}
}

func (d *dialogue) noteSkipped(skipped int) {
	if skipped > shownSkips {
		d.Note("skipped " + strconv.Itoa(skipped-shownSkips) + " more")
	}
}

// take consumes raw, of which text is the part that matched the step's pattern.
func (d *dialogue) take(s *Step, text, raw []byte) {
	d.Received(text)
	d.capture(s, text)
	d.lineEnd = "\r\n"[2-(len(raw)-len(text)):]
	d.conn.Consume(len(raw))
}

// takePrompt consumes the shortest beginning of text that matches: what follows may or may not have arrived.
func (d *dialogue) takePrompt(s *Step, text []byte) error {
	prompt := text[:sort.Search(len(text), func(n int) bool { return s.ExpectPrompt.Match(text[:n]) })]
	if s.Reject != nil && s.Reject.Match(prompt) {
		return d.reject(s, prompt)
	}
	d.take(s, prompt, prompt)
	return nil
}

func (d *dialogue) reject(s *Step, text []byte) error {
	d.Received(text)
	d.Quote(text)
	d.SetFailedRegex(true)
	return probe.Failf(probe.Rejected, "a line matches %#q", s.Reject)
}

// giveUp ends a step that no line has settled.
func (d *dialogue) giveUp(s *Step, unfinished line, skipped int, err error) error {
	if unfinished.size > 0 {
		d.Received(unfinished.text)
	}
	if unfinished.long {
		return errLongLine
	}
	if errors.Is(err, io.EOF) {
		d.SetFailedRegex(true)
		if skipped > 0 {
			return probe.Failf(probe.Mismatch, "no line matched %#q before the peer closed the connection", s.Pattern())
		}
	}
	return probe.During(fmt.Sprintf("waiting for %#q", s.Pattern()), err)
}

// expectBytes fails at the first byte that differs, without waiting for the rest.
func (d *dialogue) expectBytes(want string) error {
	for seen := 0; ; {
		data, err := d.conn.Peek(seen + 1)
		for seen < min(len(data), len(want)) && data[seen] == want[seen] {
			seen++
		}
		switch {
		case seen == len(want):
			d.Received(data[:seen])
			d.conn.Consume(seen)
			d.lineEnd = ""
			return nil
		case seen < len(data):
			d.Received(data)
			d.SetFailedBytes(true)
			return probe.Failf(probe.Mismatch, "byte %d differs from expect_bytes", seen+1)
		case err != nil:
			return probe.During("waiting for expect_bytes", err)
		}
	}
}

// readUntil skips to the end of terminator, and holds on to less than its length.
func (d *dialogue) readUntil(terminator string) error {
	// An empty reply shares the beginning of its terminator with the line before: "+OK\r\n.\r\n".
	rest, shares := strings.CutPrefix(terminator, d.lineEnd)
	shares = shares && d.lineEnd != "" && rest != ""
	d.lineEnd = ""
	for skipped, held := 0, 0; ; {
		data, err := d.conn.Peek(held + 1)
		end := bytes.Index(data, []byte(terminator))
		if shares && skipped == 0 && bytes.HasPrefix(data, []byte(rest)) {
			end = len(rest)
		} else if end >= 0 {
			end += len(terminator)
		}
		switch {
		case end >= 0:
			d.conn.Consume(end)
			d.Note("skipped " + strconv.Itoa(skipped+end) + " bytes")
			return nil
		case err != nil:
			return probe.During(fmt.Sprintf("waiting for %q", terminator), err)
		}
		held = min(len(data), len(terminator)-1)
		skipped += len(data) - held
		d.conn.Consume(len(data) - held)
	}
}
