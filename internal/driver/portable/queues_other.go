//go:build unix && !linux && !darwin

package portable

func queuesAreEmpty(int) bool { return false }
