package sock

import "github.com/axle/axle/internal/driver"

// Kind is what a driver remembers of a descriptor, to pass to Direct's calls.
type Kind struct {
	driver.Network
	Listens bool // it has no peer
	Accepts bool // and takes connections
	Inet6   bool
	Raw     bool // an ICMP socket that is no ping socket
	Shared  bool // it is a device or was adopted, so others may have it open too
}

// Adopted returns the kind of an adopted descriptor.
func Adopted(d driver.Description) Kind {
	return Kind{Network: d.Network, Listens: d.Listens, Accepts: d.Accepts, Inet6: d.Inet6, Raw: d.Raw, Shared: true}
}

// Child returns the kind of what a listener accepts.
func (k Kind) Child() Kind { return Kind{Network: k.Network} }
