package web

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/axle/axle/cmd/axle/internal/cluster"
	"github.com/axle/axle/cmd/axle/internal/engine"
)

// A fixedRegistry has the same records for good, and calls listed once it has given them.
type fixedRegistry struct {
	entries []cluster.Entry
	listed  context.CancelFunc
}

func (r fixedRegistry) List(context.Context) (cluster.Listing, error) {
	return cluster.Listing{Entries: r.entries}, nil
}

func (r fixedRegistry) Put(context.Context, string, []byte) error {
	r.listed()
	return nil
}

func (fixedRegistry) Changes() <-chan cluster.Entry { return nil }
func (fixedRegistry) Leave(context.Context) error   { return nil }

func TestFleetsRoutesAndMetricsAreKeptForGood(t *testing.T) {
	peer := func(name, process, url string) cluster.Entry {
		value := fmt.Appendf(nil, `{"version":1,"name":%q,"url":%q,"checks":["c"],"targets":5,"down":2}`, name, url)
		return cluster.Entry{Key: name + "/" + process, Value: value, Leased: true}
	}
	ctx, listed := context.WithCancel(t.Context())
	fleet := cluster.NewFleet(cluster.FleetOptions{
		Name: "east", Member: "a", URL: "http://a.test:9115/", TTL: time.Minute, Logger: slog.New(slog.DiscardHandler),
		Registry: fixedRegistry{[]cluster.Entry{
			peer("b", "old", "https://proxy.test/b/"), peer("b", "restarted", "https://proxy.test/b/"), peer("c", "X", ""), {Key: "<junk>"},
		}, listed},
	})
	r := newRig(t, greeting, func(o *Options, _ *engine.Options) { o.Fleet = fleet })
	r.get("/api/v1/members", http.StatusServiceUnavailable)
	has(t, r.get("/", http.StatusOK), "does not know its share yet")

	fleet.Run(ctx, r.engine.Census)
	const want = `[{"targets":["a.test:9115"],"labels":{"__meta_axle_member":"a","__metrics_path__":"/metrics","__scheme__":"http","axle_fleet":"east","instance":"a.test:9115"}},` +
		`{"targets":["proxy.test"],"labels":{"__meta_axle_member":"b","__metrics_path__":"/b/metrics","__scheme__":"https","axle_fleet":"east","instance":"proxy.test/b"}}]` + "\n"
	if got := r.get("/api/v1/members", http.StatusOK); got != want {
		t.Errorf("the members are %s", got)
	}
	has(t, r.get("/fleet", http.StatusOK), "&lt;junk&gt;", "not a member&#39;s record", `href="https://proxy.test/b/?show=down"`)

	got := regexp.MustCompile(`(?m)^axle_cluster_.*`).FindAllString(r.get("/metrics", http.StatusOK), -1)
	if got := strings.Join(got, "\n"); got != `axle_cluster_connected 1
axle_cluster_member_targets{member="a"} 0
axle_cluster_member_targets{member="b"} 5
axle_cluster_member_targets{member="c"} 5
axle_cluster_member_targets_down{member="a"} 0
axle_cluster_member_targets_down{member="b"} 2
axle_cluster_member_targets_down{member="c"} 2
axle_cluster_member_unproven_checks{member="a"} 0
axle_cluster_member_unproven_checks{member="b"} 0
axle_cluster_member_unproven_checks{member="c"} 0
axle_cluster_member_unshared_checks{member="a"} 0
axle_cluster_member_unshared_checks{member="b"} 1
axle_cluster_member_unshared_checks{member="c"} 1
axle_cluster_members 4
axle_cluster_name_conflict 0
axle_cluster_records_skipped 1` {
		t.Errorf("the metrics are:\n%s", got)
	}
}

func TestOutsideAFleetItsRoutesSaySo(t *testing.T) {
	r := newRig(t, greeting)
	has(t, r.get("/fleet", http.StatusNotFound), "--cluster.etcd")
	has(t, r.get("/api/v1/members", http.StatusNotFound), "--cluster.etcd")
	lacks(t, r.get("/", http.StatusOK)+r.get("/metrics", http.StatusOK), `href="fleet"`, "axle_cluster_")
}
