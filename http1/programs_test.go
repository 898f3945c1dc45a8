package http1_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/axle/axle/coro"
	"github.com/axle/axle/http1"
	"github.com/axle/axle/internal/testserver"
)

// plainAndTLS returns the URLs of two servers of h, and the file of the authority that the second needs.
func plainAndTLS(t *testing.T, h http.HandlerFunc) (urls []string, caFile string) {
	r, cert := newRig(t), testserver.NewCert(t, testserver.CertOptions{})
	return []string{"http://" + r.serve(h, defaults), "https://" + r.serve(h, http1.ServerOptions{TLS: cert.ServerTLS()})}, cert.CAFile
}

func TestCurl(t *testing.T) {
	curl, dir, long := testserver.Program(t, "curl"), t.TempDir(), strings.Repeat("0123456789", 300_000)
	file := filepath.Join(dir, "long.txt")
	if err := os.WriteFile(file, []byte(long), 0o600); err != nil {
		t.Fatal(err)
	}
	mux := http.NewServeMux()
	mux.Handle("GET /", http.FileServer(http.Dir(dir)))
	mux.HandleFunc("PUT /count", func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, must(io.Copy(io.Discard, r.Body))) })
	mux.HandleFunc("POST /form", func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.FormValue("a")) })
	urls, caFile := plainAndTLS(t, mux.ServeHTTP)
	for _, url := range urls {
		for _, c := range []struct {
			args []string
			want string
		}{
			{[]string{url + "/long.txt"}, long},
			{[]string{"--http1.0", url + "/long.txt"}, long},
			{[]string{"--range", "3-5", "-w", " %{http_code} %{num_connects};", url + "/long.txt", url + "/long.txt"}, "345 206 1;345 206 0;"},
			{[]string{"--head", "-o", os.DevNull, "-w", "%{http_code} %{http_version}", url + "/long.txt"}, "200 1.1"},
			{[]string{"-T", file, "-H", "Expect: 100-continue", "--expect100-timeout", "600", url + "/count"}, "3000000"},
			{[]string{"-T", file, "-H", "Transfer-Encoding: chunked", url + "/count"}, "3000000"},
			{[]string{"-F", "a=b", "-F", "f=@" + file, url + "/form"}, "b"},
		} {
			args := append([]string{"-q", "-sS", "--noproxy", "*", "--max-time", "60", "--cacert", caFile}, c.args...)
			if got, err := exec.Command(curl, args...).CombinedOutput(); err != nil || string(got) != c.want {
				t.Errorf("curl %q: got %.200q, %v", c.args, got, err)
			}
		}
	}
}

func TestWrk(t *testing.T) {
	wrk := testserver.Program(t, "wrk")
	urls, _ := plainAndTLS(t, hello)
	for _, url := range urls {
		// On a busy machine a second may be too short for the handshakes.
		for seconds, answered := 1, false; !answered; seconds *= 4 {
			report, err := exec.Command(wrk, "-t1", "-c20", fmt.Sprint("-d", seconds), "--timeout", "60s", url).CombinedOutput()
			answered = regexp.MustCompile(`[1-9]\d* requests in`).Match(report)
			if err != nil || regexp.MustCompile(`errors|Non-2xx`).Match(report) || !answered && seconds > 60 {
				t.Fatalf("%v\n%s", err, report)
			}
		}
	}
}

func TestNginx(t *testing.T) {
	nginx := testserver.Nginx(t, "gzip on; gzip_types text/plain; client_max_body_size 1k;",
		"location /count { return 200 $connection_requests; }", "location /old { return 302 /long.txt; }", "location /drop { return 444; }")
	long := strings.Repeat("0123456789", 300_000)
	if err := os.WriteFile(filepath.Join(nginx.Root, "long.txt"), []byte(long), 0o644); err != nil {
		t.Fatal(err)
	}
	r := newRig(t)
	for _, url := range []string{"http://" + nginx.Addr, "https://" + nginx.TLSAddr} {
		r.run(func(*coro.Co) {
			client := r.client(http1.TransportOptions{TLS: testserver.ClientTLS()})
			wantBody(t, client, newGet(url+"/count"), "1")
			wantBody(t, client, must(http.NewRequest(http.MethodHead, url+"/long.txt", nil)), "")
			response := do(client, newGet(url+"/old"))
			defer response.Body.Close()
			if string(must(io.ReadAll(response.Body))) != long || !response.Uncompressed || (response.TLS != nil) != (url[4] == 's') {
				t.Errorf("%s: %+v", url, response)
			}
			wantBody(t, client, newGet(url+"/count"), "5")
			if got, err := fetch(client, must(http.NewRequest(http.MethodPost, url, strings.NewReader(long)))); !strings.Contains(got, "413") {
				t.Errorf("a body that is too long: %q, %v", got, err)
			}
			if _, err := fetch(client, newGet(url+"/drop")); err == nil {
				t.Error("no answer passed for one")
			}
		})
	}
}
