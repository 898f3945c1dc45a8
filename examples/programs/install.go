package programs

import (
	"os"
	"testing"

	"github.com/axle/axle/sim"
)

// Install writes a file into the root directory of a host's disk, so that it survives a power cut.
func Install(t *testing.T, w *sim.World, host, name, text string) {
	check := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	file, err := w.Disk(host).OpenFile(name, os.O_CREATE|os.O_WRONLY, 0o600)
	check(err)
	defer file.Close()
	_, err = file.Write([]byte(text))
	check(err)
	check(file.Sync())
	directory, err := w.Disk(host).OpenFile(".", os.O_RDONLY, 0)
	check(err)
	defer directory.Close()
	check(directory.Sync())
}
