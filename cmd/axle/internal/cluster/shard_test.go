package cluster

import (
	"fmt"
	"testing"
)

func TestOneMoreShardTakesOnlyItsShare(t *testing.T) {
	targets := make([]string, 10000)
	for i := range targets {
		targets[i] = fmt.Sprintf("127.1.%d.%d:1", i>>8, i&255)
	}
	for n := 1; n < 10; n++ {
		moved := 0
		for _, address := range targets {
			if after := bucket(Hash(address), n+1); after != bucket(Hash(address), n) {
				moved++
				if after != n {
					t.Fatalf("%s moved to shard %d of %d", address, after, n+1)
				}
			}
		}
		if fair := len(targets) / (n + 1); moved < fair*9/10 || moved > fair*11/10 {
			t.Errorf("from %d shards to %d, %d targets moved", n, n+1, moved)
		}
	}
}

// Shards of different versions must agree during an upgrade.
func TestShardOfATargetNeverChanges(t *testing.T) {
	got := ""
	for _, name := range []string{"127.0.0.1:1", "127.0.0.2:1", "127.0.0.3:1", "mail.example:110", "https://bmc.example", "/run/redis.sock"} {
		got += fmt.Sprint(bucket(Hash(name), 1000), " ")
	}
	if got != "266 344 90 568 266 408 " {
		t.Errorf("the shards are %s", got)
	}
}

func TestBadShardIsRefused(t *testing.T) {
	for _, text := range []string{"", "1", "0/3", "4/3", "1/0", "-1/3", "a/b", "1/3/5", "1/99999999"} {
		if err := new(Shard).Set(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}
