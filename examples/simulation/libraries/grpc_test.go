package libraries

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	pb "google.golang.org/grpc/interop/grpc_testing"

	"github.com/axle/axle/examples/simulation/replaytest"
	"github.com/axle/axle/sim"
)

type echoService struct {
	pb.UnimplementedTestServiceServer
}

func (echoService) UnaryCall(_ context.Context, r *pb.SimpleRequest) (*pb.SimpleResponse, error) {
	return &pb.SimpleResponse{Payload: r.Payload}, nil
}

func (echoService) FullDuplexCall(stream pb.TestService_FullDuplexCallServer) error {
	for {
		r, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := stream.Send(&pb.StreamingOutputCallResponse{Payload: r.Payload}); err != nil {
			return err
		}
	}
}

// sweepGRPC checks that echo gets back what it sends.
func sweepGRPC(t *testing.T, echo func(context.Context, pb.TestServiceClient, []byte) ([]byte, error)) {
	replaytest.Sweep(t, func(t *testing.T, w *sim.World) any {
		w.Go("server", func(_ context.Context, n *sim.Net) {
			server := grpc.NewServer()
			defer server.Stop()
			pb.RegisterTestServiceServer(server, echoService{})
			_ = server.Serve(must(n.Listen("tcp", ":50051"))) // until the run ends
		})
		return exercise(t, w, func(ctx context.Context, n *sim.Net) call {
			// With passthrough the name reaches the dialer, and not the real DNS.
			conn := must(grpc.NewClient("passthrough:///server:50051", grpc.WithTransportCredentials(insecure.NewCredentials()),
				grpc.WithContextDialer(func(ctx context.Context, address string) (net.Conn, error) {
					return n.DialContext(ctx, "tcp", address)
				})))
			context.AfterFunc(ctx, func() { _ = conn.Close() })
			return func(ctx context.Context, id string) error {
				sent := bytes.Repeat([]byte(id), 30_000)
				got, err := echo(ctx, pb.NewTestServiceClient(conn), sent)
				if err == nil && !bytes.Equal(got, sent) {
					t.Errorf("call %s: other bytes came back", id)
				}
				return err
			}
		})
	})
}

func TestGRPCUnary(t *testing.T) {
	sweepGRPC(t, func(ctx context.Context, c pb.TestServiceClient, b []byte) ([]byte, error) {
		r, err := c.UnaryCall(ctx, &pb.SimpleRequest{Payload: &pb.Payload{Body: b}})
		return r.GetPayload().GetBody(), err
	})
}

func TestGRPCStreaming(t *testing.T) {
	sweepGRPC(t, func(ctx context.Context, c pb.TestServiceClient, b []byte) (got []byte, err error) {
		stream, err := c.FullDuplexCall(ctx)
		if err != nil {
			return nil, err
		}
		go func() { // Recv reports whatever goes wrong here.
			for piece := range slices.Chunk(b, 10_000) {
				_ = stream.Send(&pb.StreamingOutputCallRequest{Payload: &pb.Payload{Body: piece}})
			}
			_ = stream.CloseSend()
		}()
		for {
			r, err := stream.Recv()
			if errors.Is(err, io.EOF) {
				return got, nil
			} else if err != nil {
				return nil, err
			}
			got = append(got, r.Payload.Body...)
		}
	})
}
