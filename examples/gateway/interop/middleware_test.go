package interop

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/http/pprof"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/axle/axle/http1"
	"github.com/axle/axle/websocket"
)

var client = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}

func get(addr, path string) (status int, body string) {
	response, err := client.Get("http://" + addr + path)
	check(err)
	defer response.Body.Close()
	return response.StatusCode, string(must(io.ReadAll(response.Body)))
}

func wantStatus(t *testing.T, addr, path string, want int) {
	t.Helper()
	if status, body := get(addr, path); status != want {
		t.Errorf("%s: got %d %q, want %d", path, status, body, want)
	}
}

func TestChiThrottleBacklogUnderBlocking(t *testing.T) {
	entered, gate, statuses := make(chan bool, 3), make(chan bool), make(chan int)
	router := chi.NewRouter()
	router.Use(middleware.RequestID, middleware.Recoverer, http1.Blocking, middleware.ThrottleBacklog(1, 1, patience), middleware.Compress(5))
	router.Get("/{name}", func(w http.ResponseWriter, r *http.Request) {
		entered <- true
		<-gate
		if chi.URLParam(r, "name") != "a" || middleware.GetReqID(r.Context()) == "" {
			w.WriteHeader(http.StatusInternalServerError)
		}
	})
	addr := serve(t, router)
	for range 3 {
		go func() {
			status, _ := get(addr, "/a")
			statuses <- status
		}()
	}
	receive(t, entered)
	refused := receive(t, statuses)
	wantStatus(t, addr, "/alive", http.StatusOK)
	close(gate)
	if got := fmt.Sprint(refused, receive(t, statuses), receive(t, statuses)); got != "429 200 200" {
		t.Errorf("one runs, one waits and one is refused, but the statuses are %s", got)
	}
}

func TestChiTimeoutEndsAWaitOnTheLoop(t *testing.T) {
	router := chi.NewRouter()
	router.Use(middleware.Timeout(20 * time.Millisecond))
	router.Get("/", func(_ http.ResponseWriter, r *http.Request) { _ = http1.Co(r).Sleep(2 * patience) })
	wantStatus(t, serve(t, router), "/", http.StatusGatewayTimeout)
}

func TestAcceptWorksBehindChiMiddleware(t *testing.T) {
	router := chi.NewRouter()
	router.Use(middleware.Compress(5), func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			next.ServeHTTP(middleware.NewWrapResponseWriter(w, r.ProtoMajor), r)
		})
	})
	router.Get("/", func(w http.ResponseWriter, r *http.Request) {
		conn := must(websocket.Accept(w, r, websocket.Options{Subprotocols: spoken}))
		for m, err := conn.Receive(http1.Co(r)); err == nil; m, err = conn.Receive(http1.Co(r)) {
			check(conn.Send(m))
		}
	})
	gorillaClient(t, "ws://"+serve(t, router))
}

func TestProfileUnderBlocking(t *testing.T) {
	addr, profiles := serve(t, http1.Blocking(http.HandlerFunc(pprof.Profile))), make(chan string, 1)
	go func() {
		_, body := get(addr, "/?seconds=1")
		profiles <- body
	}()
	for len(profiles) == 0 {
		wantStatus(t, addr, "/alive", http.StatusOK)
		time.Sleep(50 * time.Millisecond)
	}
	if profile := must(io.ReadAll(must(gzip.NewReader(strings.NewReader(<-profiles))))); !bytes.Contains(profile, []byte("nanoseconds")) {
		t.Errorf("the profile is %.200q", profile)
	}
}

func TestPromhttpUnderBlocking(t *testing.T) {
	addr := serve(t, http1.Blocking(promhttp.Handler()))
	var scrapers sync.WaitGroup
	for range 8 {
		scrapers.Go(func() {
			if status, body := get(addr, "/"); status != http.StatusOK || !strings.Contains(body, "\ngo_goroutines ") {
				t.Errorf("got %d %.200q", status, body)
			}
		})
	}
	scrapers.Wait()
}

func serveProxy(t *testing.T, origin string) (addr string) {
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: origin})
	proxy.Transport = client.Transport
	return serve(t, http1.Blocking(proxy))
}

func TestReverseProxyPassesEventsAsTheyCome(t *testing.T) {
	events, left := make(chan string), make(chan bool, 1)
	origin := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		for {
			w.(http.Flusher).Flush()
			select {
			case event := <-events:
				fmt.Fprint(w, event)
			case <-r.Context().Done():
				left <- true
				return
			}
		}
	}))
	defer origin.Close()
	addr := serveProxy(t, origin.Listener.Addr().String())
	response, err := client.Get("http://" + addr)
	check(err)
	lines := bufio.NewReader(response.Body)
	for i := range 20 {
		event := fmt.Sprintf("data: %d\n\n", i)
		events <- event
		if got := must(lines.ReadString('\n')) + must(lines.ReadString('\n')); got != event {
			t.Errorf("got %q, want %q", got, event)
		}
	}
	wantStatus(t, addr, "/alive", http.StatusOK)
	response.Body.Close()
	receive(t, left)
}

// The proxy's transport reads the body on a goroutine of its own, which may outlast the handler.
func TestReverseProxyPassesUploads(t *testing.T) {
	const size = 3 << 20
	origin := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/whole" {
			fmt.Fprint(w, must(io.Copy(io.Discard, r.Body)))
		}
	}))
	defer origin.Close()
	addr := serveProxy(t, origin.Listener.Addr().String())
	for _, path := range []string{"/unread", "/whole", "/unread", "/whole"} {
		body := ""
		response, err := client.Post("http://"+addr+path, "text/plain", bytes.NewReader(make([]byte, size)))
		if err == nil {
			body = string(must(io.ReadAll(response.Body)))
			response.Body.Close()
		}
		if path == "/whole" && body != fmt.Sprint(size) { // An early answer may be lost, as under net/http.
			t.Errorf("got %q, %v", body, err)
		}
	}
}
