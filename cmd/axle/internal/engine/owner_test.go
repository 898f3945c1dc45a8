package engine

import (
	"fmt"
	"testing"
	"time"

	"github.com/axle/axle/cmd/axle/internal/cluster"
)

func TestThreeShardsCoverEachTargetExactlyOnce(t *testing.T) {
	targets, polled := addresses(900), map[string]int{}
	for i := range 3 {
		shard := new(cluster.Shard)
		if err := shard.Set(fmt.Sprintf("%d/3", i+1)); err != nil {
			t.Fatal(err)
		}
		inBubble(t, Options{Owner: shard}, checkOf("module: tcp, every: 50ms", targets...), nil, func(r *rig) {
			r.pass(60 * time.Millisecond)
			for _, address := range targets {
				polled[address] += min(len(r.startsOf(address)), 1)
				equal(r.t, "listing on any shard", r.Table().Lists(r.Table().Config.Modules["tcp"], address), true)
			}
			if n := r.Table().Len(); n < 250 || n > 350 {
				r.t.Errorf("shard %v has %d of 900", shard, n)
			}
		})
	}
	for _, address := range targets {
		equal(t, "shards that polled "+address, polled[address], 1)
	}
}
