//go:build unix

package engine

import "syscall"

// descriptorLimit returns how many files the process may hold open. Go has
// raised the soft limit as far as it can by the time this runs.
func descriptorLimit() uint64 {
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) != nil {
		return 1024
	}
	return unsigned(limit.Cur)
}

// unsigned exists because FreeBSD's limits are signed.
func unsigned[T int64 | uint64](n T) uint64 { return uint64(n) }
