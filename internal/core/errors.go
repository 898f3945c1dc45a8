package core

import (
	"errors"
	"net"
)

// The loop's errors. Package axle documents them.
var (
	ErrClosed    error = closedError{}
	ErrQueueFull       = errors.New("axle: the loop's queue of posts is full")
	ErrRunning         = errors.New("axle: the loop is already running")
)

type closedError struct{}

func (closedError) Error() string { return "axle: the loop is closed" }

func (closedError) Is(target error) bool { return target == net.ErrClosed }
