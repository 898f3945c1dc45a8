// Package grpc is the prober that calls gRPC's standard health check. The call
// is grpc-go's, and runs off the loop.
package grpc
