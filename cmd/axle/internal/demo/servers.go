package demo

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"time"

	"github.com/axle/axle/coro"
	"github.com/axle/axle/stream"
)

// The mailbox is locked for the first lockedFor of every flapCycle.
const (
	flapCycle = 20 * time.Second
	lockedFor = 8 * time.Second
)

// A script answers one command of a line protocol, after a delay. It is first
// asked for its greeting, with no command. An empty reply is not sent.
type script func(command string) (reply string, delay time.Duration)

// serve ends without an error when the client goes, however it does so.
func (s script) serve(c *coro.Co, conn *stream.Conn) error {
	lines := bufio.NewScanner(conn)
	for command := ""; s.answer(c, conn, command) && lines.Scan(); {
		command, _, _ = strings.Cut(lines.Text(), " ")
	}
	return nil
}

func (s script) answer(c *coro.Co, conn *stream.Conn, command string) (more bool) {
	reply, delay := s(command)
	if reply == "" {
		return true
	}
	if delay > 0 && c.Sleep(delay) != nil {
		return false
	}
	_, err := fmt.Fprintf(conn, "%s\r\n", reply)
	return err == nil && command != "QUIT"
}

// cache is the healthy one, and speaks a little Redis.
func cache(command string) (string, time.Duration) {
	switch command {
	case "":
		return "", 0
	case "PING":
		return "+PONG", 0
	}
	return "-ERR unknown command", 0
}

// slowRelay speaks a little SMTP, and is slow to greet.
func slowRelay(command string) (string, time.Duration) {
	switch command {
	case "":
		return "220 relay.example ESMTP", 250*time.Millisecond + rand.N(600*time.Millisecond)
	case "EHLO":
		return "250 relay.example", 0
	case "QUIT":
		return "221 Bye", 0
	}
	return "502 Command not implemented", 0
}

// flappingMailbox speaks a little POP3, and refuses log-ins now and then.
func flappingMailbox(start time.Time) script {
	return func(command string) (string, time.Duration) {
		switch {
		case command == "":
			return "+OK Mailbox ready", 0
		case command != "PASS":
			return "+OK", 0
		case time.Since(start)%flapCycle < lockedFor:
			return "-ERR [IN-USE] The mailbox is locked", 0
		}
		return "+OK Logged in", 10*time.Millisecond + rand.N(20*time.Millisecond)
	}
}

// shop is a web service that tells the depth of its queues.
func shop(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{"queues": [{"name": "orders", "depth": %d}, {"name": "refunds", "depth": %d}]}`, 20+rand.N(20), rand.N(5))
}
