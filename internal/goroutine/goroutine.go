// Package goroutine tells goroutines apart, which Go has no call for. The loop
// uses that only to refuse calls from the wrong one.
package goroutine

import (
	"bytes"
	"runtime"
)

// An ID differs from that of every other live goroutine, and is never zero. A
// new goroutine may get the ID of one that has ended.
type ID uintptr

// A Mark holds the ID of one goroutine, or none. Only that goroutine, or one
// that takes turns with it, may change the mark.
type Mark struct{ id ID }

// Set marks the goroutine with this ID, or none for zero.
func (m *Mark) Set(id ID) { m.id = id }

// ID returns the marked goroutine, or zero.
func (m *Mark) ID() ID { return m.id }

// IsCaller reports whether the calling goroutine is the marked one. Any
// goroutine may call it: whichever value of the word another one reads, it is not
// that one's ID. So Set needs no atomic store, which would slow every switch
// between coroutines.
//
//go:norace
func (m *Mark) IsCaller() bool { return Self() == m.id }

// fromStack reads the goroutine's number from the head of its stack trace. It
// takes microseconds, and serves the architectures that have no assembly here.
func fromStack() ID {
	var head [32]byte
	text := bytes.TrimPrefix(head[:runtime.Stack(head[:], false)], []byte("goroutine "))
	number, _, _ := bytes.Cut(text, []byte(" "))
	var id ID
	for _, digit := range number {
		id = id*10 + ID(digit-'0')
	}
	return id
}
