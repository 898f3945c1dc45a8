package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/axle/axle/internal/leaktest"
	"github.com/axle/axle/internal/testserver"
)

func TestMain(m *testing.M) { leaktest.Main(m) }

// start runs the program, and returns a function that reads its output up to a line with the given text. The program
// stands still while nothing reads.
func start(t *testing.T, address, password string) (await func(text string) string) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	output, out := io.Pipe()
	go func() { out.CloseWithError(run(ctx, out, address, password, time.Millisecond)) }()
	t.Cleanup(func() {
		cancel()
		if _, err := io.Copy(io.Discard, output); !errors.Is(err, context.Canceled) {
			t.Errorf("the program ended with %v", err)
		}
	})
	lines := bufio.NewScanner(output)
	return func(text string) string {
		t.Helper()
		for lines.Scan() {
			if strings.Contains(lines.Text(), text) {
				return lines.Text()
			}
		}
		t.Fatalf("no line with %q: %v", text, lines.Err())
		return ""
	}
}

func TestTaskRecoversWhenRedisRestarts(t *testing.T) {
	const password = "two words"
	redis, cli := testserver.RedisWithPassword(t, password), testserver.Program(t, "redis-cli")
	await := start(t, redis.Addr, password)
	if got, want := await("round"), `round 1: read back "value 1"`; got != want {
		t.Fatalf("got %q, want %q", got, want)
	}

	redis.Stop()
	redis.Start()
	await("round") // This one may have ended before the restart.
	var round, value int
	if _, err := fmt.Sscanf(await("read back"), `round %d: read back "value %d"`, &round, &value); err != nil || round != value {
		t.Errorf("round %d read back %d: %v", round, value, err)
	}
	// The restart emptied Redis, so what it holds was written since.
	held, err := exec.Command(cli, "-s", redis.Socket, "--no-auth-warning", "-a", password, "GET", key).Output()
	if !strings.HasPrefix(string(held), "value ") {
		t.Errorf("Redis holds %q: %v", held, err)
	}
}

func TestWrongPasswordFailsTheFirstJob(t *testing.T) {
	got := start(t, testserver.RedisWithPassword(t, "secret").Addr, "wrong")("round")
	if want := "round 1: job 0 failed: redis: WRONGPASS"; !strings.HasPrefix(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestRepliesAreFoundHoweverTheyAreSplit(t *testing.T) {
	replies := bufio.NewScanner(iotest.OneByteReader(strings.NewReader("+OK\r\n$4\r\na\r\nb\r\n$0\r\n\r\n$-1\r\n-ERR no\r\n$x\r\n")))
	replies.Split(splitReplies)
	var got []string
	for replies.Scan() {
		text, err := replyText(replies.Bytes())
		got = append(got, fmt.Sprint(text, "|", err))
	}
	want := []string{"OK|<nil>", "a\r\nb|<nil>", "|<nil>", "|redis: no such key", "|redis: ERR no"}
	if !slices.Equal(got, want) || replies.Err() == nil {
		t.Errorf("got %q and the error %v", got, replies.Err())
	}
}
