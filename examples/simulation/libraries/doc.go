// Package libraries has only tests. They run net/http, grpc-go and go-redis in
// the simulator, unmodified: each is handed a sim.Net's dialer or listener.
package libraries
