//go:build !linux

package testserver

import (
	"errors"
	"os/exec"
)

func isolate(*exec.Cmd) {}

func become(*account) error { return errors.ErrUnsupported }
