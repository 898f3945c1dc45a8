// Pop3stream fetches one mail in a coroutine, with bufio over a stream.Conn. It
// passes the mail on line by line, so its size does not matter.
//
//	POP3_PASSWORD=secret pop3stream -user alice -security stls 127.0.0.1:110 > mail.txt
package main

import (
	"bufio"
	"context"
	"crypto/tls"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"strings"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/coro"
	"github.com/axle/axle/port"
	"github.com/axle/axle/stream"
)

type account struct {
	address, user, password string
	security                string // "plain", "tls" or "stls"
	tls                     *tls.Config
}

func main() {
	a := account{password: os.Getenv("POP3_PASSWORD"), tls: &tls.Config{}}
	flag.StringVar(&a.user, "user", "", "the mailbox")
	flag.StringVar(&a.security, "security", "tls", "plain, tls or stls")
	number := flag.Int("message", 1, "which message to fetch")
	flag.Parse()
	a.address = flag.Arg(0)
	if err := fetch(context.Background(), a, *number, os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func fetch(ctx context.Context, a account, number int, to io.Writer) (result error) {
	loop, err := axle.New(axle.Options{})
	if err != nil {
		return err
	}
	defer loop.Close()
	coro.Spawn(loop, func(c *coro.Co) error {
		defer loop.Stop()
		result = converse(c, a, number, bufio.NewWriter(to))
		return nil
	})
	if err := loop.Run(ctx); err != nil {
		return err
	}
	return result
}

func converse(c *coro.Co, a account, number int, to *bufio.Writer) error {
	options := port.Options{ReadTimeout: 30 * time.Second}
	switch a.security {
	case "tls":
		options.TLS = a.tls
	case "plain", "stls":
	default:
		return fmt.Errorf("security is %q; it must be plain, tls or stls", a.security)
	}
	conn, err := stream.Dial(c, "tcp", a.address, options)
	if err != nil {
		return err
	}
	defer conn.Close()

	s := session{conn, bufio.NewReader(conn)}
	if err := s.status(); err != nil {
		return err
	}
	if a.security == "stls" {
		if err := s.commands("STLS"); err != nil {
			return err
		}
		s.in.Reset(conn) // Whatever it holds was not protected.
		if err := conn.StartTLS(a.tls); err != nil {
			return err
		}
	}
	if err := s.commands("USER "+a.user, "PASS "+a.password, fmt.Sprint("RETR ", number)); err != nil {
		return err
	}
	if err := s.listing(to); err != nil {
		return err
	}
	return s.commands("QUIT")
}

type session struct {
	out io.Writer
	in  *bufio.Reader
}

func (s session) status() error {
	line, err := s.in.ReadSlice('\n')
	if err == nil && !strings.HasPrefix(string(line), "+OK") {
		return fmt.Errorf("the server says %q", strings.TrimSpace(string(line)))
	}
	return err
}

func (s session) commands(lines ...string) error {
	for _, line := range lines {
		if _, err := io.WriteString(s.out, line+"\r\n"); err != nil {
			return err
		}
		if err := s.status(); err != nil {
			return err
		}
	}
	return nil
}

// listing copies a reply of many lines, without its dot-stuffing.
func (s session) listing(to *bufio.Writer) error {
	for {
		line, err := s.in.ReadString('\n')
		if err != nil {
			return err
		}
		if line == ".\r\n" {
			return to.Flush()
		}
		if _, err := to.WriteString(strings.TrimPrefix(line, ".")); err != nil {
			return err
		}
	}
}
