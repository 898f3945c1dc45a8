package simulated

import (
	"context"
	"net"
)

// LookUpPort implements driver.Driver. It keeps to Go's own resolver, since the
// C library's shares a channel between bubbles, which is fatal.
func (*Driver) LookUpPort(ctx context.Context, network, service string) (int, error) {
	return (&net.Resolver{PreferGo: true}).LookupPort(ctx, network, service)
}
