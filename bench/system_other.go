//go:build !linux

package main

import (
	"errors"
	"os/exec"
	"time"
)

var errNotLinux = errors.New("the benchmarks need Linux, to pin processes and read their CPU time")

func chooseCores() (cores, error)            { return cores{}, errNotLinux }
func startOnCore(*exec.Cmd, int, bool) error { return errNotLinux }
func (*process) setRunning(bool)             {}
func cpuTime(int) (time.Duration, error)     { return 0, errNotLinux }
func stolenTime() time.Duration              { return 0 }
func describeMachine() string                { return "" }
