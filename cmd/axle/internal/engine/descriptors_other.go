//go:build !unix

package engine

// descriptorLimit stands for a limit that Windows does not have, with the
// number of its dynamic ports.
func descriptorLimit() uint64 { return 16384 }
