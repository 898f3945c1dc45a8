package leaktest

import (
	"fmt"
	"os"
)

// descriptors describes every open descriptor by its number and what it refers
// to. It finds none on a system without Linux's /proc.
func descriptors() map[string]string {
	const dir = "/proc/self/fd/"
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil
	}
	found := map[string]string{}
	for _, entry := range entries {
		// The descriptor that listed the folder is closed by now, and drops out here.
		if target, err := os.Readlink(dir + entry.Name()); err == nil {
			description := fmt.Sprintf("descriptor %s: %s", entry.Name(), target)
			found[description] = description
		}
	}
	return found
}
