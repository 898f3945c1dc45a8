package coro_test

import (
	"context"
	"io"
	"testing"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/coro"
)

func TestGroupWaitsForChildrenAndTheirChildren(t *testing.T) {
	virtual(t, func(f *fixture) {
		f.complete(func(c *coro.Co) {
			var kept *coro.Group
			f.wantErr(coro.WithGroup(c, func(g *coro.Group) error {
				kept = g
				g.Spawn(func(c *coro.Co) error { return c.Yield() })
				g.Spawn(func(c *coro.Co) error {
					defer g.Spawn(func(c *coro.Co) error { return c.Sleep(time.Second) })
					return c.Sleep(time.Second)
				})
				return nil
			}), nil)
			f.wantElapsed(2 * time.Second)
			wantPanic(f.T, "group that has ended", func() { kept.Spawn(forever) })
		})
	})
}

func TestFirstErrorCancelsTheRestAndTheGroupsOwnWaits(t *testing.T) {
	virtual(t, func(f *fixture) {
		sibling := func(c *coro.Co) error { f.note("sibling", forever(c)); return io.EOF }
		f.complete(func(c *coro.Co) {
			f.note("result", coro.WithGroup(c, func(g *coro.Group) error {
				g.Spawn(sibling)
				g.Spawn(func(c *coro.Co) error { f.wantErr(c.Sleep(time.Second), nil); return errBoom })
				f.note("inner group", coro.WithGroup(c, func(*coro.Group) error { return forever(c) }))
				g.Spawn(sibling)
				return io.EOF
			}))
			f.wantErr(c.Yield(), nil)
		})
		f.wantNotes("sibling boom", "inner group boom", "sibling boom", "result boom")
		if f.log.Len() > 0 {
			f.Errorf("log: %s", &f.log)
		}
	})
}

func TestNoChildOutlivesItsGroup(t *testing.T) {
	endings := map[string]func(c *coro.Co) error{
		"boom":             func(*coro.Co) error { return errBoom },
		"EOF":              func(c *coro.Co) error { c.Cancel(io.EOF); return nil },
		"context canceled": func(*coro.Co) error { panic(errBoom) },
	}
	for cause, ending := range endings {
		virtual(t, func(f *fixture) {
			f.complete(func(c *coro.Co) {
				defer func() { _ = recover(); f.note("left") }()
				_ = coro.WithGroup(c, func(g *coro.Group) error {
					g.Spawn(func(c *coro.Co) error { f.note(forever(c)); return nil })
					f.wantErr(c.Yield(), nil)
					return ending(c)
				})
			})
			f.wantNotes(cause, "left")
		})
	}
}

func TestChildsPanicIsTheGroupsErrorAndASecondOneEndsRun(t *testing.T) {
	virtual(t, func(f *fixture) {
		f.spawn(func(c *coro.Co) {
			wantExplosion(f.T, coro.WithGroup(c, func(g *coro.Group) error {
				g.Spawn(func(*coro.Co) error { explode(); return nil })
				g.Spawn(func(*coro.Co) error { panic(io.EOF) })
				return nil
			}))
			f.note("ended")
		})
		f.wantErr(f.loop.RunUntilIdle(context.Background()), io.EOF)
		f.run()
		f.wantNotes("ended")
	})
}

func TestCloseEndsDeeplyNestedGroupsFromTheInside(t *testing.T) {
	virtual(t, func(f *fixture) {
		const depth = 4000
		innermost := depth
		var nest func(level int) func(*coro.Co) error
		nest = func(level int) func(*coro.Co) error {
			return func(c *coro.Co) error {
				defer func() {
					if innermost == level {
						innermost--
					}
				}()
				if level == depth {
					return forever(c)
				}
				return coro.WithGroup(c, func(g *coro.Group) error { g.Spawn(nest(level + 1)); return nil })
			}
		}
		coro.Spawn(f.loop, nest(1))
		f.run()
		f.close()
		if innermost != 0 {
			f.Errorf("level %d did not end in its turn", innermost)
		}
	})
}

func TestGroupStartsNothingWhileTheLoopCloses(t *testing.T) {
	virtual(t, func(f *fixture) {
		f.spawn(func(c *coro.Co) {
			f.note(coro.WithGroup(c, func(g *coro.Group) error {
				_ = forever(c)
				g.Spawn(func(*coro.Co) error { return errBoom })
				return nil
			}))
		})
		f.run()
		f.close()
		f.wantNotes(axle.ErrClosed.Error())
	})
}
