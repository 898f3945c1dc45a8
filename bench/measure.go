package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"
)

// A contender is a side's process, seen from the parent.
type contender struct {
	*process
	name    string
	pipe    *os.File
	replies *json.Decoder
	samples []sample
	skipped string
}

// measure has the sides of r take turns, and calls progress after each round.
func measure(r row, s settings, progress func()) (_ result, failure error) {
	var field []*contender
	defer func() {
		for _, c := range field {
			failure = cmp.Or(failure, c.dismiss())
		}
	}()
	for _, p := range r.sides() {
		c, err := enter(role{settings: s, Row: r.id, Side: p.name, Pinned: r.pinned})
		if err != nil {
			return result{}, err
		}
		field = append(field, c)
		if _, err := c.await(patience); err != nil {
			return result{}, err
		}
		if field[0].skipped != "" {
			return summarise(field), nil
		}
	}
	rounds := r.sliceCount()
	if s.Slices > 0 {
		rounds = s.Slices
	} else if s.Short {
		rounds = 1
	}
	for round := range 1 + rounds {
		for i := range field {
			if round%2 == 1 {
				i = len(field) - 1 - i // Going first or last favours nobody.
			}
			if err := field[i].takeTurn(round > 0, patience+s.Soak); err != nil {
				return result{}, err
			}
		}
		progress()
	}
	return summarise(field), nil
}

func enter(r role) (*contender, error) {
	cmd, err := r.command()
	if err != nil {
		return nil, err
	}
	pipe, theirs, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	cmd.ExtraFiles = []*os.File{theirs}
	cmd.Stdout, cmd.Stderr = os.Stderr, os.Stderr
	core := anyCore
	if r.Pinned {
		core = r.Cores.Side
	}
	p, err := launch(cmd, core, true)
	if err != nil {
		pipe.Close()
		return nil, err
	}
	return &contender{process: p, name: r.Side, pipe: pipe, replies: json.NewDecoder(pipe)}, nil
}

func (c *contender) takeTurn(keep bool, limit time.Duration) error {
	if c.skipped != "" {
		return nil
	}
	_, _ = c.stdin.Write([]byte{0}) // If it has gone, await says why.
	c.setRunning(true)
	s, err := c.await(limit)
	if keep {
		c.samples = append(c.samples, s)
	}
	return err
}

// await reads the next reply, then stops the side until its next turn.
func (c *contender) await(limit time.Duration) (sample, error) {
	var m reply
	err := errors.Join(c.pipe.SetReadDeadline(time.Now().Add(limit)), c.replies.Decode(&m))
	switch {
	case err != nil:
		return sample{}, fmt.Errorf("%s did not answer: %w", c.name, err)
	case m.Failure != "":
		return sample{}, fmt.Errorf("%s: %s", c.name, m.Failure)
	case m.Skipped != "":
		c.skipped = m.Skipped
	default:
		c.setRunning(false)
	}
	return m.Sample, nil
}

// dismiss ends the side, which can still fail a check as it cleans up.
func (c *contender) dismiss() error {
	defer c.pipe.Close()
	c.setRunning(true)
	c.end(30 * time.Second)
	if c.skipped != "" || c.cmd.ProcessState.Success() {
		return nil
	}
	_, err := c.await(time.Second)
	return errors.Join(err, fmt.Errorf("%s ended with %v", c.name, c.cmd.ProcessState))
}
