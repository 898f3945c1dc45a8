package sock

import "syscall"

type handle = syscall.Handle
