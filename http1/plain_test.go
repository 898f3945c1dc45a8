package http1

import (
	"bufio"
	"math/rand/v2"
	"net/http"
	"reflect"
	"strings"
	"testing"
)

const (
	curlRequest    = "GET /hello HTTP/1.1\r\nHost: 127.0.0.1:80\r\nUser-Agent: curl/8.14.1\r\nAccept: */*\r\n\r\n"
	browserRequest = "GET /a%20b/c.js?v=1&w HTTP/1.1\r\nHost: example.test\r\nConnection: keep-alive\r\nsec-ch-ua-mobile: ?0\r\n" +
		"Accept-Language: en-GB,en;q=0.9\r\nCookie: a=b; c=d\r\nDNT: 1\r\nEmpty: \r\n\r\n"
	upgradeRequest = "HEAD /? HTTP/1.1\r\nhost: h\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n"
)

// comparePlain reports whether the short cut takes raw, and fails unless it then agrees with the long way.
func comparePlain(t *testing.T, raw string) (taken bool) {
	input := []byte(raw)
	x, size := new(plainParser).parse(input)
	source := strings.NewReader(raw)
	in := bufio.NewReader(source)
	want, err := http.ReadRequest(in)
	if x == nil {
		// The short cut may have changed the case of names, which the long way must not notice.
		got, gotErr := http.ReadRequest(bufio.NewReader(strings.NewReader(string(input))))
		if (gotErr == nil) != (err == nil) || err == nil && !reflect.DeepEqual(got.Header, want.Header) {
			t.Fatalf("%q was left as %q", raw, input)
		}
		return false
	}
	if err == nil {
		err = checkReceived(want, []byte(raw))
	}
	if err != nil {
		t.Fatalf("%q is taken, and the long way says %v", raw, err)
	}
	if wantSize := len(raw) - source.Len() - in.Buffered(); size != wantSize || !reflect.DeepEqual(&x.request, want) {
		t.Fatalf("%q\n got %d bytes, %+v, %#v\nwant %d bytes, %+v, %#v", raw, size, x.request, x.request.URL, wantSize, *want, want.URL)
	}
	demands := response{request: want}
	demands.noteDemands([]byte(raw[:size]))
	if !reflect.DeepEqual(&demands, &response{request: want}) {
		t.Fatalf("%q is taken, and asks for %+v", raw, &demands)
	}
	return true
}

func TestShortCutTakesEverydayRequests(t *testing.T) {
	for _, raw := range []string{curlRequest, browserRequest, upgradeRequest} {
		if !comparePlain(t, raw+"next") {
			t.Errorf("%q goes the long way", raw)
		}
	}
}

func TestShortCutAgreesOnDamagedRequests(t *testing.T) {
	pieces := []string{
		"", " ", "\t", "\r", "\n", "\r\n", ":", ": ", "?", "#", "%", "%2f", "/", "*", "\x00", "\x7f", "é", "-", "a", "A", "\"", ",",
		"\r\nHost: b", "\r\nAccept: c", "\r\nPragma: no-cache", "\r\nContent-Length: 0", "\r\nconnection: close", "\r\nExpect: x",
		"\r\nTrailer: A", "\r\nTransfer-Encoding: chunked", "\r\n folded",
	}
	random, taken := rand.New(rand.NewPCG(1, 2)), 0
	for range 30_000 {
		raw := []string{curlRequest, browserRequest, upgradeRequest}[random.IntN(3)]
		for range 1 + random.IntN(2) {
			at := random.IntN(len(raw))
			raw = raw[:at] + pieces[random.IntN(len(pieces))] + raw[at+random.IntN(2):]
		}
		if comparePlain(t, raw) {
			taken++
		}
	}
	if taken < 3000 {
		t.Errorf("only %d requests took the short cut", taken)
	}
}

func TestAppendingToAFieldLeavesTheNextAlone(t *testing.T) {
	x, _ := new(plainParser).parse([]byte(curlRequest))
	x.request.Header.Add("User-Agent", "more")
	if got := x.request.Header.Get("Accept"); got != "*/*" {
		t.Error(got)
	}
}

func FuzzShortCutAgreesWithNetHTTP(f *testing.F) {
	for _, raw := range []string{curlRequest, browserRequest, upgradeRequest} {
		f.Add(raw)
	}
	f.Fuzz(func(t *testing.T, raw string) { comparePlain(t, raw) })
}
