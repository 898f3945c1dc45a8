// Pop3 fetches one mail with an awake handler and port.Wait: the handler decides
// when a reply is complete, and the dialogue reads top to bottom.
//
//	POP3_PASSWORD=secret pop3 -user alice -security stls 127.0.0.1:110 > mail.txt
package main

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/port"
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

func fetch(ctx context.Context, a account, number int, to io.Writer) error {
	options := port.Options{ReadTimeout: 30 * time.Second, ReadLimit: 64 << 20}
	switch a.security {
	case "tls":
		options.TLS = a.tls
	case "plain", "stls":
	default:
		return fmt.Errorf("security is %q; it must be plain, tls or stls", a.security)
	}
	loop, err := axle.New(axle.Options{})
	if err != nil {
		return err
	}
	defer loop.Close()

	c := &client{ctx: ctx, loop: loop}
	c.port = port.Dial(loop, "tcp", a.address, c.handle, options)
	c.command("") // the greeting
	if a.security == "stls" {
		c.command("STLS")
		if c.err == nil {
			c.err = c.port.StartTLS(a.tls)
		}
	}
	c.command("USER " + a.user)
	c.command("PASS " + a.password)
	mail := c.listing(fmt.Sprint("RETR ", number))
	c.command("QUIT")
	if c.err != nil {
		return c.err
	}
	_, err = to.Write(mail)
	return err
}

// client keeps its first error, and does nothing after it.
type client struct {
	ctx  context.Context
	loop *axle.Loop
	port *port.Port
	end  string // what ends the reply that is awaited
	err  error
}

// handle wakes the dialogue when the reply is whole or the port has ended.
func (c *client) handle(e port.Event) (wake bool) {
	switch e.Kind {
	case port.Read:
		return e.Port.Until(c.end) != nil || e.Port.Receive() != nil
	case port.Close, port.Failed:
		return true
	}
	return false
}

// await returns the input up to and including end, without consuming it.
func (c *client) await(end string) []byte {
	for c.end = end; c.err == nil; {
		if reply := c.port.Until(end); reply != nil {
			return reply
		}
		if c.port.Receive() != nil {
			c.err = cmp.Or(c.port.Err(), errors.New("the server hung up"))
		} else {
			_, c.err = port.Wait(c.ctx, c.loop, port.Forever, c.port)
		}
	}
	return nil
}

// status sends a line, if any, and returns the length of the server's "+OK" line.
func (c *client) status(line string) int {
	if c.err == nil && line != "" {
		_, c.err = c.port.Write([]byte(line + "\r\n"))
	}
	reply := c.await("\r\n")
	if c.err == nil && !bytes.HasPrefix(reply, []byte("+OK")) {
		c.err = fmt.Errorf("the server says %q", bytes.TrimSpace(reply))
	}
	return len(reply)
}

func (c *client) command(line string) { c.port.Consume(c.status(line)) }

// listing runs a command whose reply has many lines, and removes the dot-stuffing.
func (c *client) listing(line string) []byte {
	status := c.status(line)
	reply := c.await("\r\n.\r\n")
	if c.err != nil {
		return nil
	}
	// Starting at the status line's LF lets the first line be like the others.
	text := bytes.ReplaceAll(reply[status-1:len(reply)-len(".\r\n")], []byte("\n."), []byte("\n"))
	c.port.Consume(len(reply))
	return text[1:]
}
