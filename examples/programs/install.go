package programs

import (
	"os"
	"testing"

	"github.com/axle/axle/sim"
)

// Install writes a file into the root directory of a host's disk, so that it survives a power cut.
func Install(t *testing.T, w *sim.World, host, name, text string) {
	file, err := w.Disk(host).OpenFile(name, os.O_CREATE|os.O_WRONLY, 0o600)
	check(t, err)
	defer file.Close()
	_, err = file.Write([]byte(text))
	check(t, err)
	check(t, file.Sync())
	directory, err := w.Disk(host).OpenFile(".", os.O_RDONLY, 0)
	check(t, err)
	defer directory.Close()
	check(t, directory.Sync())
}
