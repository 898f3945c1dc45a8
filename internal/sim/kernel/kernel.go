package kernel

import (
	"net/netip"
	"slices"

	"github.com/axle/axle/internal/sim/trace"
	"github.com/axle/axle/internal/sim/world"
)

// Kernel is one host's.
type Kernel struct {
	*world.Host

	crashes  int
	streams  []*Stream          // those that the kernel knows, closed or not
	devices  map[string]*device // serial, by path
	bindings map[place][]*Binding
	dialling map[uint16]int // how many dialled streams have each port
	lastPort uint16
}

// New makes a host's kernel, for world.New.
func New(h *world.Host) world.Kernel {
	return &Kernel{
		Host:     h,
		bindings: map[place][]*Binding{},
		devices:  map[string]*device{},
		dialling: map[uint16]int{},
		lastPort: uint16(firstPort + h.World.Rand.IntN(portCount)),
	}
}

// Of returns a host's kernel, or nil for no host.
func Of(h *world.Host) *Kernel {
	if h == nil {
		return nil
	}
	return h.Kernel.(*Kernel)
}

// Crash implements world.Kernel.
func (k *Kernel) Crash() {
	k.crashes++
	for len(k.streams) > 0 {
		k.streams[len(k.streams)-1].vanish()
	}
	clear(k.bindings)
}

// Suspect implements world.Kernel.
func (k *Kernel) Suspect(other *world.Host) { k.eachStreamTo(other, (*Stream).suspect) }

// Resume implements world.Kernel.
func (k *Kernel) Resume(other *world.Host) { k.eachStreamTo(other, (*Stream).resume) }

// Reset implements world.Kernel.
func (k *Kernel) Reset(other *world.Host) { k.eachStreamTo(other, (*Stream).reset) }

func (k *Kernel) eachStreamTo(other *world.Host, do func(*Stream)) {
	for _, s := range slices.Clone(k.streams) {
		if s.remote.Host == other && !s.unix {
			do(s)
		}
	}
}

// Socket is a *Stream, a *Listener, a *DatagramSocket or a *Serial.
type Socket interface {
	// Watch sets the socket's one watcher.
	Watch(Watcher)
	// Local is the address that an IP socket is bound to.
	Local() netip.AddrPort
	// HasInput reports that there is something to read or accept, or an error.
	HasInput() bool
	// Close gives the socket up, with a reset if asked. It is no longer watched.
	Close(reset bool)
}

// A Watcher is told whenever a socket's state may have changed, and must then change no socket.
// It is no function, since reaching a closure costs a cache miss for each packet.
type Watcher interface{ SocketChanged() }

// WatcherFunc is a function as a Watcher.
type WatcherFunc func()

// SocketChanged implements Watcher.
func (f WatcherFunc) SocketChanged() { f() }

// handle is what all sockets have.
type handle struct {
	id      uint64
	world   *world.World
	kernel  *Kernel
	crashes int // the kernel's, when the socket was made
	local   netip.AddrPort
	watcher Watcher
}

func (k *Kernel) newHandle(local netip.AddrPort) handle {
	return handle{id: k.World.NewID(), world: k.World, kernel: k, crashes: k.crashes, local: local}
}

func (h *handle) Watch(w Watcher) { h.watcher = w }

func (h *handle) Local() netip.AddrPort { return h.local }

func (h *handle) Identity() uint64 { return h.id<<16 | uint64(h.local.Port()) }

func (h *handle) Host() *trace.Host { return h.kernel.Label }

// crashed reports that the host has lost power since the socket was made.
func (h *handle) crashed() bool { return h.crashes != h.kernel.crashes }

func (h *handle) notify() {
	if h.watcher != nil {
		h.watcher.SocketChanged()
	}
}
