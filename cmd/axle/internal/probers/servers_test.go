package probers_test

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/coder/websocket"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
)

// serveGRPC serves health checks, over TLS unless secure is nil. The service
// "down" is not serving, "private" wants a token and repeats a wrong one,
// "busy" is unavailable, "wordy" has long headers, and "hung" never answers.
func serveGRPC(t *testing.T, secure *tls.Config) string {
	t.Helper()
	options := []grpc.ServerOption{grpc.UnaryInterceptor(func(ctx context.Context, request any, _ *grpc.UnaryServerInfo, next grpc.UnaryHandler) (any, error) {
		token := strings.Join(metadata.ValueFromIncomingContext(ctx, "authorization"), "")
		switch service := request.(*grpc_health_v1.HealthCheckRequest).GetService(); {
		case service == "private" && token != "Bearer right-token":
			return nil, status.Error(codes.Unauthenticated, "unknown token "+token)
		case service == "busy":
			return nil, status.Error(codes.Unavailable, "come back later")
		case service == "wordy":
			_ = grpc.SetHeader(ctx, metadata.Pairs("padding", strings.Repeat("x", 1<<20)))
		case service == "hung":
			<-t.Context().Done()
		}
		return next(ctx, request)
	})}
	if secure != nil {
		options = append(options, grpc.Creds(credentials.NewTLS(secure)))
	}
	server, states := grpc.NewServer(options...), health.NewServer()
	states.SetServingStatus("private", grpc_health_v1.HealthCheckResponse_SERVING)
	states.SetServingStatus("wordy", grpc_health_v1.HealthCheckResponse_SERVING)
	states.SetServingStatus("down", grpc_health_v1.HealthCheckResponse_NOT_SERVING)
	grpc_health_v1.RegisterHealthServer(server, states)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	var serving sync.WaitGroup
	serving.Go(func() { _ = server.Serve(listener) })
	t.Cleanup(func() {
		server.Stop()
		serving.Wait()
	})
	return listener.Addr().String()
}

// serveWebSockets returns a ws URL, or a wss one unless secure is nil. Its
// WebSockets greet and then echo, but for those at the paths below.
func serveWebSockets(t *testing.T, secure *tls.Config) string {
	t.Helper()
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		given := r.Header.Get("Authorization") + r.Header.Get("X-Key")
		switch {
		case r.URL.Path == "/plain":
		case r.URL.Path == "/moved":
			http.Redirect(w, r, "/", http.StatusFound)
		case r.URL.Path == "/private" && given != "Basic YTpi" && given != "Bearer right-token" && given != "right-key":
			w.WriteHeader(http.StatusUnauthorized)
		default:
			if conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{Subprotocols: []string{"chat"}}); err == nil {
				chat(t.Context(), conn, r.URL.Path, given)
			}
		}
	}))
	t.Cleanup(server.Close)
	server.TLS = secure
	if secure != nil {
		server.StartTLS()
	} else {
		server.Start()
	}
	return "ws" + strings.TrimPrefix(server.URL, "http")
}

func chat(ctx context.Context, conn *websocket.Conn, path, credentials string) {
	defer func() { _ = conn.CloseNow() }()
	message := []byte("Hello, visitor 7")
	switch path {
	case "/bye":
		_ = conn.Close(websocket.StatusGoingAway, "")
		return
	case "/huge":
		message = make([]byte, 2<<20)
	case "/indiscreet":
		message = []byte("you sent " + credentials)
	}
	for err := error(nil); err == nil; _, message, err = conn.Read(ctx) {
		_ = conn.Write(ctx, websocket.MessageText, message)
	}
}

// silentUDP returns an address that takes datagrams and answers none.
func silentUDP(t *testing.T) string {
	t.Helper()
	socket, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { socket.Close() })
	return socket.LocalAddr().String()
}

// closedUDP returns an address that refuses datagrams. Its socket holds the port, and hears only itself.
func closedUDP(t *testing.T) string {
	t.Helper()
	socket, err := net.Dial("udp", silentUDP(t))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { socket.Close() })
	return socket.LocalAddr().String()
}
