package redfish

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/axle/axle/cmd/axle/internal/probe"
)

const (
	maxBody = 16 << 20

	// maxRemark is how much is read of an answer that is no resource: a log-in's, a redirect's or an error's.
	maxRemark = 64 << 10

	// maxHeld is the most bytes of resources that all polls hold together. A poll that holds more than
	// ordinaryPoll leaves half of it to the others.
	maxHeld, ordinaryPoll = 512 << 20, 1 << 20
)

var (
	errLongBody = fmt.Errorf("%w of %d MiB", ErrLimit, maxBody>>20)
	errNoRoom   = probe.Failf(probe.Local, "the answers of other BMCs leave no room in the %d MiB that there is for them", maxHeld>>20)
)

// account counts the bytes that one poll holds, which are part of its pool's. Any goroutine may use it.
type account struct {
	pool *Pool
	held atomic.Int64
}

type accountKey struct{}

// withAccount returns a context for the requests of one poll. Call release once they have ended.
func (p *Pool) withAccount(ctx context.Context) (_ context.Context, release func()) {
	a := &account{pool: p}
	return context.WithValue(ctx, accountKey{}, a), func() { a.give(int(a.held.Load())) }
}

// take reports whether there is room for n more bytes.
func (a *account) take(n int) bool {
	own, all := a.held.Add(int64(n)), a.pool.held.Add(int64(n))
	if all > maxHeld || own > ordinaryPoll && all > maxHeld/2 {
		a.give(n)
		return false
	}
	return true
}

func (a *account) give(n int) {
	a.held.Add(int64(-n))
	a.pool.held.Add(int64(-n))
}

// readBody reads an answer's body. That of a poll's resource is counted against the poll's account.
func readBody(ctx context.Context, status int, body io.Reader) ([]byte, error) {
	a, inPoll := ctx.Value(accountKey{}).(*account)
	if !inPoll || status/100 != 2 {
		return io.ReadAll(io.LimitReader(body, maxRemark))
	}
	kept := &bodyBuffer{account: a}
	n, err := io.Copy(kept, io.LimitReader(body, maxBody+1))
	switch {
	case err == nil && n > maxBody:
		err = errLongBody
	case err == nil && kept.dropped:
		err = errNoRoom
	case err == nil:
		return kept.body.Bytes(), nil
	}
	kept.drop()
	return nil, err
}

// bodyBuffer holds a body while there is room. Without room it takes the rest all the same, because a BMC that then hangs
// or says too much has failed, whatever the body held.
type bodyBuffer struct {
	account *account
	body    bytes.Buffer
	dropped bool
}

func (b *bodyBuffer) Write(piece []byte) (int, error) {
	if !b.dropped && b.account.take(len(piece)) {
		return b.body.Write(piece)
	}
	b.drop()
	return len(piece), nil
}

func (b *bodyBuffer) drop() {
	b.account.give(b.body.Len())
	b.body, b.dropped = bytes.Buffer{}, true
}
