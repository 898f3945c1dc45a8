package testserver

import (
	"errors"
	"os/exec"
	"syscall"
)

// isolate gives cmd a network namespace of its own.
func isolate(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET, Unshareflags: syscall.CLONE_NEWNS, Pdeathsig: syscall.SIGKILL}
}

func become(user *account) error {
	return errors.Join(syscall.Setgroups(nil), syscall.Setgid(user.gid), syscall.Setuid(user.uid))
}
