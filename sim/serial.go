package sim

import "github.com/axle/axle/internal/sim/kernel"

// Serial lays a cable between two serial devices, which ports then dial by their
// paths, on the network "serial". Both hosts must exist, and may be the same.
//
// Bytes take the time that the sender's settings give, and read as noise if the
// receiver's differ. They are lost while the far device is not open, and while
// its host is partitioned from the sender's, which stands for a cut cable. The
// cable outlasts a crash. Call it from the test or a loop's callback.
func (w *World) Serial(hostA, pathA, hostB, pathB string) {
	w.t.Helper()
	if err := kernel.Cable(kernel.Of(w.machine(hostA)), pathA, kernel.Of(w.machine(hostB)), pathB); err != nil {
		w.t.Fatalf("sim: %v", err)
	}
}

// Unplug takes a serial device away, if it is there, as when a USB adapter is
// pulled out. Its ports fail, and it cannot be opened until [World.Serial] plugs
// it in again. The far end hears only silence. Call it from the test or a loop's
// callback.
func (w *World) Unplug(host, path string) {
	w.t.Helper()
	kernel.Of(w.machine(host)).Unplug(path)
}
