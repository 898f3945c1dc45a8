// Workload publishes numbered messages to a JetStream stream with three replicas,
// and then checks that the stream has every message that was acknowledged. It is
// an ordinary program, which knows nothing of the simulator.
//
//	workload [-for 10s] url,url,url
//
// It prints "ready" once the stream exists. A violation is a line that starts with
// "violation:", and makes the status 1.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	subject        = "numbers"
	requestTimeout = time.Second
	recoveryLimit  = 2 * time.Minute
)

// acknowledgement says that a message has a place in the stream.
type acknowledgement struct {
	message  string
	sequence uint64
}

func main() {
	length := flag.Duration("for", 10*time.Second, "how long to publish")
	flag.Parse()
	conn, err := nats.Connect(flag.Arg(0), nats.RetryOnFailedConnect(true), nats.MaxReconnects(-1),
		nats.ReconnectWait(100*time.Millisecond), nats.PingInterval(time.Second), nats.Timeout(requestTimeout))
	if err != nil {
		log.Fatal(err)
	}
	js, err := jetstream.New(conn)
	if err != nil {
		log.Fatal(err)
	}
	var stream jetstream.Stream
	persist("creating the stream", func(ctx context.Context) (err error) {
		stream, err = js.CreateStream(ctx, jetstream.StreamConfig{Name: subject, Replicas: 3})
		return err
	})
	fmt.Println("ready")
	acknowledged := publish(js, *length)
	persist("the last message", func(ctx context.Context) error {
		_, err := js.Publish(ctx, subject, []byte("last"))
		return err
	})
	for _, a := range acknowledged {
		check(stream, a)
	}
	fmt.Printf("checked %d messages\n", len(acknowledged))
}

func violate(format string, args ...any) {
	fmt.Printf("violation: "+format+"\n", args...)
	os.Exit(1)
}

func attempt(do func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(context.Background(), requestTimeout)
	defer cancel()
	return do(ctx)
}

// persist tries until it succeeds.
func persist(what string, do func(context.Context) error) {
	deadline := time.Now().Add(recoveryLimit)
	for err := attempt(do); err != nil; err = attempt(do) {
		if time.Now().After(deadline) {
			violate("unavailable: %s still fails after %v: %v", what, recoveryLimit, err)
		}
		time.Sleep(200 * time.Millisecond)
	}
}

func publish(js jetstream.JetStream, length time.Duration) (acknowledged []acknowledgement) {
	end := time.Now().Add(length)
	for n := 1; time.Now().Before(end); n++ {
		_ = attempt(func(ctx context.Context) error { // A message that fails may be stored or not.
			reply, err := js.Publish(ctx, subject, []byte(strconv.Itoa(n)))
			if err == nil {
				acknowledged = append(acknowledged, acknowledgement{strconv.Itoa(n), reply.Sequence})
			}
			return err
		})
		time.Sleep(100 * time.Millisecond)
	}
	return acknowledged
}

// check asks the stream's leader for the message.
func check(stream jetstream.Stream, a acknowledgement) {
	persist("reading", func(ctx context.Context) error {
		stored, err := stream.GetMsg(ctx, a.sequence)
		switch {
		case errors.Is(err, jetstream.ErrMsgNotFound):
			violate("lost message: %s was acknowledged as number %d, which does not exist", a.message, a.sequence)
		case err == nil && string(stored.Data) != a.message:
			violate("lost message: %s was acknowledged as number %d, which now holds %s", a.message, a.sequence, stored.Data)
		}
		return err
	})
}
