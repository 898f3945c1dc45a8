package testserver_test

import (
	"bytes"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"net/textproto"
	"strings"
	"testing"
	"time"

	"github.com/axle/axle/internal/leaktest"
	"github.com/axle/axle/internal/testserver"
)

func TestMain(m *testing.M) { leaktest.Main(m) }

// A dialogue is a client of a line protocol.
type dialogue struct {
	t    *testing.T
	conn net.Conn
	text *textproto.Conn
}

func dial(t *testing.T, network, addr string) *dialogue {
	t.Helper()
	conn, err := net.Dial(network, addr)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	if err := conn.SetDeadline(time.Now().Add(time.Minute)); err != nil {
		t.Fatal(err)
	}
	return &dialogue{t, conn, textproto.NewConn(conn)}
}

// say sends a line, unless it is empty, and checks how the reply begins.
func (d *dialogue) say(line, want string) *dialogue {
	d.t.Helper()
	if line != "" {
		if err := d.text.PrintfLine("%s", line); err != nil {
			d.t.Fatal(err)
		}
	}
	if got, err := d.text.ReadLine(); err != nil || !strings.HasPrefix(got, want) {
		d.t.Fatalf("after %q: got %q, %v; want %q", line, got, err, want)
	}
	return d
}

func (d *dialogue) startTLS() *dialogue {
	config := testserver.ClientTLS()
	config.ServerName = "localhost"
	d.text = textproto.NewConn(tls.Client(d.conn, config))
	return d
}

func (d *dialogue) wantMail(number string, want []byte) *dialogue {
	d.t.Helper()
	got, err := d.say("RETR "+number, "+OK").text.ReadDotBytes()
	want = bytes.ReplaceAll(want, []byte("\r\n"), []byte("\n")) // as textproto does
	if err != nil || !bytes.Equal(got, want) {
		d.t.Fatalf("message %s: got %d bytes, %v; want %d", number, len(got), err, len(want))
	}
	return d
}

func (d *dialogue) logIn() *dialogue {
	d.t.Helper()
	return d.say("USER "+testserver.MailUser, "+OK").say("PASS "+testserver.MailPassword, "+OK")
}

func wantRefused(t *testing.T, addr string) {
	t.Helper()
	if conn, err := net.Dial("tcp", addr); err == nil {
		_ = conn.Close()
		t.Fatalf("%s accepted a connection", addr)
	}
}

func TestRedisAnswersAndComesBackOnItsPort(t *testing.T) {
	s := testserver.Redis(t)
	dial(t, "tcp", s.Addr).say("PING", "+PONG")
	s.Stop()
	wantRefused(t, s.Addr)
	s.Start()
	dial(t, "tcp", s.Addr).say("PING", "+PONG")
	dial(t, "unix", s.Socket).say("PING", "+PONG")
}

func TestRedisAsksForItsPassword(t *testing.T) {
	s := testserver.RedisWithPassword(t, "sesame")
	dial(t, "tcp", s.Addr).say("PING", "-NOAUTH").say("AUTH sesame", "+OK").say("PING", "+PONG")
}

func TestMemcachedAnswers(t *testing.T) {
	dial(t, "tcp", testserver.Memcached(t).Addr).say("version", "VERSION")
}

func TestDovecotServesItsMailEveryWayAndAfterARestart(t *testing.T) {
	s := testserver.Dovecot(t)
	small := testserver.SmallMail()
	dial(t, "tcp", s.POP3).say("", "+OK").logIn().wantMail("1", small).wantMail("2", testserver.LargeMail())
	dial(t, "tcp", s.POP3).say("", "+OK").say("STLS", "+OK").startTLS().logIn().wantMail("1", small)
	dial(t, "tcp", s.IMAP).say("", "* OK").say("a STARTTLS", "a OK").startTLS().say("b NOOP", "b OK")
	s.Stop()
	wantRefused(t, s.POP3)
	s.Start()
	dial(t, "tcp", s.POP3S).startTLS().say("", "+OK").logIn().wantMail("1", small)
}

func TestNginxServesPlainAndTLSWithExtraDirectives(t *testing.T) {
	s := testserver.Nginx(t, `location /extra { return 200 "more"; }`)
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: testserver.ClientTLS()}}
	defer client.CloseIdleConnections()
	for url, want := range map[string]string{"http://" + s.Addr: "ok\n", "https://" + s.TLSAddr + "/extra": "more"} {
		response, err := client.Get(url)
		if err != nil {
			t.Fatal(err)
		}
		body, err := io.ReadAll(response.Body)
		_ = response.Body.Close()
		if err != nil || string(body) != want {
			t.Errorf("GET %s = %q, %v; want %q", url, body, err, want)
		}
	}
}

func TestClosedAddrRefusesUntilTheTestListens(t *testing.T) {
	addr := testserver.ClosedAddr(t)
	wantRefused(t, addr)
	l, err := net.Listen("tcp", addr)
	if err != nil {
		t.Fatal(err)
	}
	dial(t, "tcp", addr)
	_ = l.Close()
	wantRefused(t, addr)
}
