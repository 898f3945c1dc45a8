package sim

import "github.com/axle/axle/disk"

// Disk returns a host's disk, which starts empty. Through a crash it keeps what
// was synced, the entries of folders included; of the rest the seed keeps all,
// none or a torn part. Programs on the host have it as their file system.
//
// At the crash the result and its files start to fail with syscall.EIO, calls
// under way included. Disk then gives the restarted host's view, so a process
// should ask for its own when it is started. Any goroutine may ask about a host
// that exists; the test or a loop's callback also adds one that does not.
func (w *World) Disk(host string) disk.FS {
	w.t.Helper()
	return w.add(host).Disk()
}
