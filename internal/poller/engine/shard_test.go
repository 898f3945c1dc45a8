package engine

import (
	"fmt"
	"testing"
	"time"
)

func TestThreeShardsCoverEachTargetExactlyOnce(t *testing.T) {
	targets, polled := addresses(900), map[string]int{}
	for i := range 3 {
		var o Options
		if err := o.Shard.Set(fmt.Sprintf("%d/3", i+1)); err != nil {
			t.Fatal(err)
		}
		inBubble(t, o, checkOf("module: tcp, every: 50ms", targets...), nil, func(r *rig) {
			r.pass(60 * time.Millisecond)
			for _, address := range targets {
				polled[address] += min(len(r.startsOf(address)), 1)
				equal(r.t, "listing on any shard", r.Table().Lists(r.Table().Config.Modules["tcp"], address), true)
			}
			if n := r.Table().Len(); n < 250 || n > 350 {
				r.t.Errorf("shard %v has %d of 900", &o.Shard, n)
			}
		})
	}
	for _, address := range targets {
		equal(t, "shards that polled "+address, polled[address], 1)
	}
}

func TestOneMoreShardTakesOnlyItsShare(t *testing.T) {
	targets := addresses(10000)
	for n := 1; n < 10; n++ {
		moved := 0
		for _, address := range targets {
			if after := bucket(hash(address), n+1); after != bucket(hash(address), n) {
				equal(t, "a moved target's shard", after, n)
				moved++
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
	for _, name := range []string{a, b, c, "mail.example:110", "https://bmc.example", "/run/redis.sock"} {
		got += fmt.Sprint(bucket(hash(name), 1000), " ")
	}
	equal(t, "the shards", got, "266 344 90 568 266 408 ")
}

func TestBadShardIsRefused(t *testing.T) {
	for _, text := range []string{"", "1", "0/3", "4/3", "1/0", "-1/3", "a/b", "1/3/5", "1/99999999"} {
		if err := new(Shard).Set(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}
