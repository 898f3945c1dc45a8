package cluster

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	etcd "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"

	"github.com/axle/axle/internal/testserver"
)

const testTTL = 3 * time.Second

// A member is a running Fleet with the check "c".
type member struct {
	*Fleet
	t     *testing.T
	leave func()

	owning sync.Mutex // for Share and Announce
	check  *Check

	mu  sync.Mutex
	log bytes.Buffer
}

func join(t *testing.T, endpoints []string, access *Access, name string, ttl time.Duration) *member {
	m := &member{t: t}
	m.Fleet = NewFleet(FleetOptions{
		Name: "test", Member: name, TTL: ttl, Registry: NewEtcd(endpoints, access, "test", ttl),
		Logger: slog.New(slog.NewTextHandler(m, nil)),
	})
	m.polls("c")
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { m.Run(ctx, func() Census { return Census{Counts: Counts{Targets: 7, Down: 1}} }) })
	running.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
			m.review()
		}
	})
	m.leave = func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(m.leave)
	return m
}

// polls gives the member one check, which it has been polling steadily.
func (m *member) polls(name string) {
	m.owning.Lock()
	defer m.owning.Unlock()
	m.check = NewCheck(Terms{Name: name, Round: time.Hour})
	m.check.Steady = true
	m.check.SetTargets(maps.All(map[string]string{"any": ""}), true)
}

func (m *member) review() Share {
	m.owning.Lock()
	defer m.owning.Unlock()
	defer m.Announce([]*Check{m.check})
	return m.Share(m.check)
}

func (m *member) Write(b []byte) (int, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.log.Write(b)
}

func (m *member) logged() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.log.String()
}

func (m *member) await(what string, met func() bool) {
	m.t.Helper()
	for deadline := time.Now().Add(time.Minute); !met(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			m.t.Fatalf("waited in vain for %s: %+v\n%s", what, m.Status(), m.logged())
		}
	}
}

// parts returns between how many members the check is shared.
func (m *member) parts() int {
	return 1 + len(slices.CompactFunc(slices.Clone(m.review().sharers), func(a, b sharer) bool { return a.name == b.name }))
}

func (m *member) sharesBetween(n int) {
	m.t.Helper()
	m.await(fmt.Sprint(n, " members"), func() bool { return m.Status().Connected() && m.parts() == n })
}

func (m *member) logs(text string) {
	m.t.Helper()
	m.await(text, func() bool { return strings.Contains(m.logged(), text) })
}

func must[T any](t *testing.T) func(T, error) T {
	return func(v T, err error) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
}

func newClient(t *testing.T, c *testserver.EtcdCluster) *etcd.Client {
	client := must[*etcd.Client](t)(etcd.New(etcd.Config{Endpoints: c.URLs(), Logger: zap.NewNop()}))
	t.Cleanup(func() { _ = client.Close() })
	return client
}

// With a TTL of an hour, only the watch can bring the news in time.
func TestMembersHearOfEachOtherAtOnce(t *testing.T) {
	t.Parallel()
	c := testserver.Etcd(t, testserver.EtcdOptions{})
	a := join(t, c.URLs(), nil, "a", time.Hour)
	a.sharesBetween(1)
	b := join(t, c.URLs(), nil, "b", time.Hour)
	a.sharesBetween(2)
	if got := a.Status().Members[1]; got != (Member{Name: "b", Counts: Counts{Targets: 7, Down: 1}}) {
		t.Errorf("the other member is %+v", got)
	}

	b.polls("c, changed")
	a.sharesBetween(1)
	if got := a.Status().Members[1].Unshared; got != 1 {
		t.Errorf("%d checks are not shared, want 1", got)
	}
	b.leave()
	a.await("the other to go", func() bool { return len(a.Status().Members) == 1 })
	if departed := a.Status().Departed; len(departed) != 1 || departed[0].Name != "b" || departed[0].Died {
		t.Errorf("those that left are %+v", departed)
	}
}

// With this TTL a member lists the records every 20 minutes, and so depends on its watch.
func TestWatchOutlivesEtcdsData(t *testing.T) {
	t.Parallel()
	c := testserver.Etcd(t, testserver.EtcdOptions{})
	client := newClient(t, c)
	for range 100 {
		must[*etcd.PutResponse](t)(client.Put(t.Context(), "other", ""))
	}
	registry := NewEtcd(c.URLs(), nil, "test", time.Hour)
	defer registry.disconnect()
	must[Listing](t)(registry.List(t.Context()))
	c.StartEmpty()
	must[Listing](t)(registry.List(t.Context())) // waits for the connection, and so does not fail
	must[*etcd.PutResponse](t)(newClient(t, c).Put(t.Context(), registry.prefix+"new", ""))
	select {
	case <-registry.Changes():
	case <-time.After(time.Minute):
		t.Error("the watch has missed a change")
	}
}

func TestLeaseIsRenewedAgainAfterEtcdWasSilentForItsTime(t *testing.T) {
	t.Parallel()
	c := testserver.Etcd(t, testserver.EtcdOptions{})
	registry := NewEtcd(c.URLs(), nil, "test", 2*testTTL)
	defer registry.disconnect()
	if err := registry.Put(t.Context(), "a", nil); err != nil {
		t.Fatal(err)
	}
	c.Stop()
	<-registry.Changes() // the client has given up
	c.Members[0].Start()
	if listing := must[Listing](t)(registry.List(t.Context())); len(listing.Entries) == 1 && !running(registry.renewed) {
		t.Error("the lease is left to end")
	}
}

func TestForeignAndNewerRecordsAreSkippedWithAWarning(t *testing.T) {
	t.Parallel()
	c := testserver.Etcd(t, testserver.EtcdOptions{})
	client := newClient(t, c)
	lease := must[*etcd.LeaseGrantResponse](t)(client.Grant(t.Context(), 3600)).ID
	a := join(t, c.URLs(), nil, "a", testTTL)
	for _, r := range []struct {
		key, value string
		lease      etcd.LeaseID
		why        string
	}{
		{"junk", "\xff\x00", lease, "it is not a member's record"},
		{"empty", "", lease, "it is not a member's record"},
		{"other/X", `{"name":"other","checks":["c"]}`, lease, "it is not a member's record"},
		{"moved/X", `{"version":1,"name":"b","checks":["c"]}`, lease, "it is not a member's record"},
		{"new/X", `{"checks":{"c":1},"version":2,"name":"new"}`, lease, "it has version 2, from a newer axle"},
		{"kept/X", `{"version":1,"name":"kept","checks":["c"]}`, etcd.NoLease, "it has no lease"},
	} {
		must[*etcd.PutResponse](t)(client.Put(t.Context(), "/axle/test/members/"+r.key, r.value, etcd.WithLease(r.lease)))
		a.logs(fmt.Sprintf(`key=%s err="%s`, r.key, r.why))
	}
	a.await("six skipped records", func() bool { return len(a.Status().Skipped) == 6 })
	if a.parts() != 1 || strings.Count(a.logged(), "Skipping") != 6 {
		t.Errorf("the status is %+v, and the log:\n%s", a.Status(), a.logged())
	}
}

func TestTwoMembersWithOneNameAreToldSo(t *testing.T) {
	t.Parallel()
	c := testserver.Etcd(t, testserver.EtcdOptions{})
	twins := []*member{join(t, c.URLs(), nil, "a", testTTL), join(t, c.URLs(), nil, "a", testTTL)}
	other := join(t, c.URLs(), nil, "b", testTTL)
	for _, m := range twins {
		m.logs("Another member has this name")
		m.sharesBetween(2)
	}
	other.sharesBetween(2)
	twins[1].leave()
	twins[0].await("the all-clear", func() bool { return !twins[0].Status().Twin })
	if strings.Contains(other.logged(), "Another member") {
		t.Errorf("a member with a name of its own logged:\n%s", other.logged())
	}
}

func TestDeletedRecordsComeBackAlsoAfterACompaction(t *testing.T) {
	t.Parallel()
	c := testserver.Etcd(t, testserver.EtcdOptions{})
	a, b := join(t, c.URLs(), nil, "a", testTTL), join(t, c.URLs(), nil, "b", testTTL)
	a.sharesBetween(2)
	b.sharesBetween(2)
	client := newClient(t, c)
	deleted := must[*etcd.DeleteResponse](t)(client.Delete(t.Context(), "/axle/", etcd.WithPrefix()))
	must[*etcd.CompactResponse](t)(client.Compact(t.Context(), deleted.Header.Revision))
	a.await("both records", func() bool {
		return must[*etcd.GetResponse](t)(client.Get(t.Context(), "/axle/", etcd.WithPrefix())).Count == 2
	})
	a.sharesBetween(2) // It may have listed the records before the other's was back.

	c.Stop()
	a.logs("keeping this member's share")
	if parts := a.parts(); parts != 2 {
		t.Errorf("without etcd the check is shared between %d", parts)
	}
	c.Members[0].Start()
	join(t, c.URLs(), nil, "c", testTTL).sharesBetween(3)
	a.sharesBetween(3)
}

func TestMemberWithoutEtcdWaitsOneTTLAndThenOwnsEverything(t *testing.T) {
	t.Parallel()
	began := time.Now()
	m := join(t, []string{"http://" + testserver.ClosedAddr(t)}, nil, "a", testTTL)
	m.await("its share", func() bool { return m.review().Owns("any") })
	if waited := time.Since(began); waited < testTTL {
		t.Errorf("it waited only %v", waited)
	}
	m.logs("connection refused")
}

func TestEachMistakeInReachingEtcdIsNamed(t *testing.T) {
	t.Parallel()
	c := testserver.Etcd(t, testserver.EtcdOptions{TLS: true, Password: "right"})
	dir := t.TempDir()
	write := func(name, text string) string {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return filepath.Join(dir, name)
	}
	load := func(text string) *Access { return must[*Access](t)(LoadAccess(write("etcd.yml", text))) }
	trust := fmt.Sprintf("tls_config: {ca_file: %q}\n", c.CAFile)
	write("password", "wrong\n")

	noTrust := join(t, c.URLs(), load("{username: root, password: right}"), "a", testTTL)
	noUser := join(t, c.URLs(), load(trust), "b", testTTL)
	wrong := join(t, c.URLs(), load(trust+"username: root\npassword_file: password"), "c", testTTL)
	noTrust.logs("certificate signed by unknown authority")
	noUser.logs("user name is empty")
	wrong.logs("invalid user ID or password")

	write("password", "right\n")
	wrong.sharesBetween(1)
	if log := noTrust.logged() + wrong.logged(); strings.Contains(log, "right") || strings.Contains(log, "wrong") {
		t.Errorf("a password is in the log:\n%s", log)
	}
}

func TestOthersStepInForAMemberWhoseEngineIsStuck(t *testing.T) {
	t.Parallel()
	c := testserver.Etcd(t, testserver.EtcdOptions{})
	a, b := join(t, c.URLs(), nil, "a", testTTL), join(t, c.URLs(), nil, "b", testTTL)
	const target = "192.0.2.0:443" // b ranks higher for it
	leavesToB := func() bool { return a.parts() == 2 && !a.review().Owns(target) }
	a.await("the other to take its share", leavesToB)
	func() {
		b.owning.Lock()
		defer b.owning.Unlock()
		a.await("the other to say that it cannot probe", func() bool {
			members := a.Status().Members
			return len(members) == 2 && members[1].Unable == 1 && a.review().Owns(target)
		})
	}()
	a.await("the other to take its share back", leavesToB)
}

func TestMemberWhoseLogIsBlockedStillTakesOver(t *testing.T) {
	t.Parallel()
	c := testserver.Etcd(t, testserver.EtcdOptions{})
	a, b := join(t, c.URLs(), nil, "a", testTTL), join(t, c.URLs(), nil, "b", testTTL)
	a.sharesBetween(2)
	func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		b.leave()
		b.await("the other to miss it", func() bool { return len(a.Status().Members) == 1 })
	}()
	a.logs("A member has left the fleet")
}
