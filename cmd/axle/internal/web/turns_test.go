package web

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
)

// smallBuffers keeps the kernel from taking a whole scrape off the server's hands.
type smallBuffers struct{ net.Listener }

func (l smallBuffers) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if tcp, ok := conn.(*net.TCPConn); ok {
		err = tcp.SetWriteBuffer(32 << 10)
	}
	return conn, err
}

func TestSlowScrapersShutOutNoOther(t *testing.T) {
	server := httptest.NewUnstartedServer(crowd(t, 3000).handler)
	server.Listener = smallBuffers{server.Listener}
	server.Start()
	defer server.Close()
	// The limit is below stallLimit, which would free a turn in any case.
	client := &http.Client{Timeout: stallLimit * 2 / 3, Transport: &http.Transport{DisableCompression: true, DisableKeepAlives: true}}
	var scrapes []io.Reader
	for range maxScrapes + 1 {
		response, err := client.Get(server.URL + "/metrics")
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		scrapes = append(scrapes, response.Body)
	}
	var whole []bool
	for _, scrape := range scrapes {
		_, err := io.Copy(io.Discard, scrape)
		whole = append(whole, err == nil)
	}
	if !whole[maxScrapes] || !slices.Contains(whole, false) || !slices.Contains(whole[:maxScrapes], true) {
		t.Errorf("the scrapes that came whole: %v", whole)
	}
}
