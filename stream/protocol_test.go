package stream_test

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/smtp"
	"net/textproto"
	"strings"
	"testing"

	"github.com/axle/axle/coro"
	"github.com/axle/axle/internal/testserver"
	"github.com/axle/axle/port"
	"github.com/axle/axle/stream"
)

// receiveMail is an SMTP server for one session. It offers STARTTLS, which secure
// performs, and returns the message.
func receiveMail(c net.Conn, secure func() (net.Conn, error)) (mail []byte, err error) {
	text := textproto.NewConn(c)
	for err = text.PrintfLine("220 ready"); err == nil; {
		var line string
		line, err = text.ReadLine()
		if err != nil {
			break
		}
		switch verb, _, _ := strings.Cut(line, " "); verb {
		case "EHLO":
			err = text.PrintfLine("250-hello\r\n250 STARTTLS")
		case "STARTTLS":
			err = text.PrintfLine("220 go ahead")
			if err == nil {
				c, err = secure()
				text = textproto.NewConn(c)
			}
		case "DATA":
			err = text.PrintfLine("354 go ahead")
			if err == nil {
				mail, err = text.ReadDotBytes()
				err = errors.Join(err, text.PrintfLine("250 taken"))
			}
		case "QUIT":
			err = text.PrintfLine("221 bye")
			_, _ = io.Copy(io.Discard, c) // until the client has closed
			return mail, err
		default:
			err = text.PrintfLine("250 fine")
		}
	}
	return nil, err
}

var message = "Subject: test\n\n" + strings.Repeat(".a line that starts with a dot\n", 20_000)

func sendMail(conn net.Conn) error {
	client, err := smtp.NewClient(conn, "localhost")
	if err != nil {
		return err
	}
	config := testserver.ClientTLS()
	config.ServerName = "localhost"
	if err := errors.Join(client.StartTLS(config), client.Mail("from@localhost"), client.Rcpt("to@localhost")); err != nil {
		return err
	}
	body, err := client.Data()
	if err != nil {
		return err
	}
	_, err = io.WriteString(body, message)
	return errors.Join(err, body.Close(), client.Quit())
}

func checkMail(mail []byte, err error) error {
	if err == nil && string(mail) != message {
		return fmt.Errorf("the mail has %d bytes, want %d", len(mail), len(message))
	}
	return err
}

func TestSMTPClientDeliversOverAConn(t *testing.T) {
	talk(t, port.Options{}, func(c *net.TCPConn) error {
		return checkMail(receiveMail(c, func() (net.Conn, error) { return tls.Server(c, testserver.ServerTLS()), nil }))
	}, func(_ *coro.Co, conn *stream.Conn) error { return sendMail(conn) })
}

// serveOne runs client against a stream server, and returns the first error of both.
func serveOne(t *testing.T, o port.Options, serve func(*stream.Conn) error, client func(net.Conn) error) {
	l := newLoop(t)
	served := coro.NewChan[error](1)
	server, err := stream.Serve(l, "tcp", "127.0.0.1:0", o, func(_ *coro.Co, conn *stream.Conn) error {
		return served.TrySend(serve(conn))
	})
	must(t, err)
	conn, err := net.Dial("tcp", server.LocalAddr().String())
	must(t, err)
	defer conn.Close()
	run(t, l, func(c *coro.Co) error {
		if _, err := coro.Blocking(c, func(context.Context) (struct{}, error) { return struct{}{}, client(conn) }); err != nil {
			return err
		}
		result, err := served.Receive(c)
		return errors.Join(result, err)
	})
}

func TestServerStartsTLSInMidDialogue(t *testing.T) {
	serveOne(t, port.Options{}, func(conn *stream.Conn) error {
		err := checkMail(receiveMail(conn, func() (net.Conn, error) { return conn, conn.StartTLS(testserver.ServerTLS()) }))
		if state, ok := conn.ConnectionState(); !ok || state.ServerName != "localhost" {
			t.Errorf("ConnectionState gives %q and %v", state.ServerName, ok)
		}
		return err
	}, sendMail)
}

func TestServeSendsEverythingAndClosesWhenItsFunctionReturns(t *testing.T) {
	serveOne(t, port.Options{}, write, func(c net.Conn) error {
		got, err := io.ReadAll(c)
		if !bytes.Equal(got, flood()) {
			t.Errorf("the client got %d bytes", len(got))
		}
		return err
	})
	if _, err := stream.Serve(newLoop(t), "udp", "127.0.0.1:0", port.Options{}, nil); err == nil {
		t.Error("Serve took UDP")
	}
}

func TestReadResponseWorksOverTLS(t *testing.T) {
	want := flood()[:300_000]
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(want) }))
	server.TLS = testserver.ServerTLS()
	server.StartTLS()
	defer server.Close()
	run(t, newLoop(t), func(c *coro.Co) error {
		conn, err := stream.Dial(c, "tcp", server.Listener.Addr().String(), port.Options{TLS: testserver.ClientTLS()})
		must(t, err)
		defer conn.Close()
		fmt.Fprint(conn, "GET / HTTP/1.1\r\nHost: localhost\r\n\r\n")
		response, err := http.ReadResponse(bufio.NewReader(conn), nil)
		must(t, err)
		defer response.Body.Close()
		got, err := io.ReadAll(response.Body)
		if !bytes.Equal(got, want) {
			t.Errorf("the body has %d bytes", len(got))
		}
		return err
	})
}
