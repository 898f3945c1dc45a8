package http

import (
	"bytes"
	"context"
	"io"
	"regexp"
	"regexp/syntax"

	"github.com/axle/axle/cmd/axle/internal/setting"
)

// maxCostUnwatched is how many steps a match may take without a look at the deadline.
const maxCostUnwatched = 20_000_000

// costOf returns the most steps that a pattern takes for each byte, which is the size of its program.
func costOf(b setting.Block, pattern *regexp.Regexp) int {
	type key struct{ text string }
	if pattern == nil {
		return 0
	}
	return setting.Once(b, key{pattern.String()}, func() int {
		tree, _ := syntax.Parse(pattern.String(), syntax.Perl) // It has been compiled once.
		program, _ := syntax.Compile(tree.Simplify())
		return len(program.Inst)
	})
}

// match ends soon after ctx does. Only a match on a reader can be stopped, and that is the slowest kind, so it is
// spared where the work is small or a search for plain text settles it.
func match(ctx context.Context, pattern *regexp.Regexp, cost int, text []byte) (bool, error) {
	prefix, plain := pattern.LiteralPrefix()
	switch {
	case ctx.Err() != nil:
		return false, ctx.Err()
	case plain || int64(cost)*int64(len(text)) <= maxCostUnwatched:
		return pattern.Match(text), nil
	case !bytes.Contains(text, []byte(prefix)):
		return false, nil
	}
	reader := &watchedReader{ctx: ctx, text: bytes.NewReader(text)}
	found := pattern.MatchReader(reader)
	return found, reader.err
}

// watchedReader ends early, once its context has.
type watchedReader struct {
	ctx  context.Context
	text io.RuneReader
	read uint8
	err  error
}

func (r *watchedReader) ReadRune() (rune, int, error) {
	r.read++
	if r.read == 0 {
		r.err = r.ctx.Err()
	}
	if r.err != nil {
		return 0, 0, r.err
	}
	return r.text.ReadRune()
}
