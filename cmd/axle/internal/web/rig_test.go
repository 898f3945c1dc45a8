package web

import (
	"bufio"
	"context"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/cmd/axle/internal/config"
	"github.com/axle/axle/cmd/axle/internal/engine"
	"github.com/axle/axle/cmd/axle/internal/probers"
	"github.com/axle/axle/internal/leaktest"
)

func TestMain(m *testing.M) { leaktest.Main(m) }

const patience = 30 * time.Second

// A rig is the routes over a real engine, which runs each check once.
type rig struct {
	t       *testing.T
	engine  *engine.Engine
	handler http.Handler
	file    string
}

func newRig(t *testing.T, text string, adjust ...func(*Options, *engine.Options)) *rig {
	t.Helper()
	r := &rig{t: t, file: writeFile(t, "axle.yml", text)}
	load := func() (*config.Config, error) { return config.Load(r.file, probers.Table) }
	o := Options{TimeoutOffset: 500 * time.Millisecond, Reload: func() error { return r.engine.Reload(load) }}
	engineOptions := engine.Options{Once: true, Logger: slog.New(slog.DiscardHandler)}
	for _, fn := range adjust {
		fn(&o, &engineOptions)
	}
	loops, err := engine.NewLoops(max(2-engineOptions.InFlight, 1), axle.Auto, engineOptions.Logger) // a cap is divided between loops
	engineOptions.Loops = loops
	if err != nil {
		t.Fatal(err)
	}
	c, err := load()
	if err != nil {
		t.Fatal(err)
	}
	r.engine, err = engine.Start(c, engineOptions)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := r.engine.Close(context.Background()); err != nil {
			t.Error(err)
		}
	})
	o.Engine = r.engine
	r.handler = New(o)
	return r
}

// polled waits until every check has run.
func (r *rig) polled() *rig {
	<-r.engine.Ready()
	return r
}

func (r *rig) do(method, path string, header ...string) *httptest.ResponseRecorder {
	request, response := httptest.NewRequest(method, path, nil), httptest.NewRecorder()
	for i := 0; i < len(header); i += 2 {
		request.Header.Set(header[i], header[i+1])
	}
	r.handler.ServeHTTP(response, request)
	return response
}

func (r *rig) get(path string, status int, header ...string) string {
	r.t.Helper()
	response := r.do(http.MethodGet, path, header...)
	if response.Code != status {
		r.t.Fatalf("%s gave %d, want %d:\n%s", path, response.Code, status, response.Body)
	}
	return response.Body.String()
}

func writeFile(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func serve(t *testing.T, handle func(net.Conn)) (address string) {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	var running sync.WaitGroup
	running.Go(func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			running.Go(func() {
				defer conn.Close()
				if conn.SetDeadline(time.Now().Add(2*patience)) == nil {
					handle(conn)
				}
			})
		}
	})
	t.Cleanup(func() {
		l.Close()
		running.Wait()
	})
	return l.Addr().String()
}

// saying serves a line as the greeting and as the answer to every line.
func saying(t *testing.T, line string) (address string) {
	return serve(t, func(conn net.Conn) {
		for lines, more := bufio.NewScanner(conn), true; more; more = lines.Scan() {
			_, _ = io.WriteString(conn, line+"\r\n")
		}
	})
}

func has(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%s", part, text)
		}
	}
}

func lacks(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q is in:\n%s", part, text)
		}
	}
}

const greeting = `
modules:
  greeting:
    prober: tcp
    timeout: 50s
    tcp:
      query_response: [{expect: '^\+OK', reject: '^-ERR'}]
`
