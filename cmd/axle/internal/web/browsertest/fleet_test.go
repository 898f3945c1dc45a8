//go:build browser

package browsertest

import (
	"context"
	"fmt"
	"log/slog"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/axle/axle/cmd/axle/internal/cluster"
	"github.com/axle/axle/cmd/axle/internal/config"
	"github.com/axle/axle/cmd/axle/internal/engine"
	"github.com/axle/axle/cmd/axle/internal/probers"
	"github.com/axle/axle/cmd/axle/internal/web"
	"github.com/axle/axle/internal/testserver"
)

// member runs one member of a fleet, with its routes under a prefix.
func member(t *testing.T, etcd *testserver.EtcdCluster, name, checks string) (url string, leave func()) {
	t.Helper()
	const ttl = 3 * time.Second
	c, err := config.Parse("test.yml", []byte(modules+"checks:\n"+checks), probers.Table)
	if err != nil {
		t.Fatal(err)
	}
	server, logger := httptest.NewUnstartedServer(nil), slog.New(slog.DiscardHandler)
	url = "http://" + server.Listener.Addr().String() + "/axle/"
	fleet := cluster.NewFleet(cluster.FleetOptions{
		Name: "east", Member: name, URL: url, TTL: ttl, Registry: cluster.NewEtcd(etcd.URLs(), nil, "east", ttl), Logger: logger,
	})
	e, err := engine.Start(c, engine.Options{Owner: fleet, Logger: logger})
	if err != nil {
		t.Fatal(err)
	}
	server.Config.Handler = web.New(web.Options{Engine: e, Fleet: fleet, Prefix: "/axle"})
	server.Start()
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { fleet.Run(ctx, e.Census) })
	leave = sync.OnceFunc(func() {
		cancel()
		running.Wait()
		server.Close()
		if err := e.Close(context.Background()); err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(leave)
	return url, leave
}

func TestFleetPageFollowsItsMembersAndLinksToThem(t *testing.T) {
	const hostile = `b<img src=x onerror="window.ran=1">` + "\u202e"
	b, etcd := newTab(t), testserver.Etcd(t, testserver.EtcdOptions{})
	var targets []string
	for i := range 60 {
		address, _ := greeter(t, []string{"+OK", "-ERR full"}[i%2])
		targets = append(targets, address)
	}
	checks := check("mail", strings.Join(targets, "', '"))
	tile := func(id, want string) {
		b.until(fmt.Sprintf("document.getElementById(%q).innerText === %q", id, want))
	}

	url, _ := member(t, etcd, "a", checks)
	b.do(chromedp.Navigate(url))
	b.follow("header a[href=fleet]")
	b.text("window.samePage = true")
	tile("members", "1")
	other, leave := member(t, etcd, hostile+strings.Repeat("W", 200), checks)
	tile("members", "2")
	b.until("[...document.querySelectorAll('.members a.reason')].length === 2 && !list.innerText.includes('first round') && targets.innerText === '60' && down.innerText === '30'")
	b.expect("window.samePage", "true")
	b.expect("document.querySelectorAll('main img').length + ' ' + window.ran", "0 undefined")
	b.expect(`document.body.textContent.includes('\u202e')`, "false")
	b.until("[...document.querySelectorAll('.members a.reason')].reduce((sum, a) => sum + +a.innerText, 0) === 30")
	b.fits("fleet")

	const itsDown = ".members tbody tr:nth-child(2) a.reason"
	down := b.text(fmt.Sprintf("document.querySelector(%q).innerText", itsDown))
	b.follow(itsDown)
	b.expect("location.href", other+"?show=down")
	if n, _ := strconv.Atoi(down); n < 1 || n > 29 {
		t.Errorf("the other member has %q of the 30 that are down", down)
	}
	b.expect(rowCount, down)

	b.do(chromedp.Navigate(url + "fleet"))
	leave()
	tile("members", "1")
	b.shows("100%", "Left in the last hour")
	b.expect("/left \\S+ ago/.test(departed.innerText)", "true")
	member(t, etcd, "c", checks+check("added", targets[0]))
	b.shows("does not share 1 check with this one")
	tile("targets", "61")

	etcd.Stop()
	tile("etcd", "lost")
	b.shows("This member cannot use etcd", "connection refused")
	tile("members", "2")
	b.fits("fleet-without-etcd")
}

func TestAnyMemberLeadsToAnyTarget(t *testing.T) {
	b, etcd := newTab(t), testserver.Etcd(t, testserver.EtcdOptions{})
	var targets []string
	for range 30 {
		address, _ := greeter(t, "-ERR full")
		targets = append(targets, address)
	}
	checks := check("mail", strings.Join(targets, "', '"))
	first, _ := member(t, etcd, "a", checks)
	second, _ := member(t, etcd, "b", checks)

	b.do(chromedp.Navigate(first + "?q=127.0&show=down"))
	b.until(rowCount + " < 30 && document.getElementById('fleet-down').innerText === '30'")
	b.shows("This is one member's share", "of the fleet's 30 targets", "Search the others")
	b.fits("share")
	b.follow("#share a.member")
	b.expect("location.href", second+"?q=127.0&show=down")
	b.until(rowCount + " < 30")

	path := b.text("document.querySelector('.targets a.name').getAttribute('href')")
	b.do(chromedp.Navigate(first + path))
	b.expect(fmt.Sprintf("location.href.startsWith(%q)", second+"target?"), "true")
	b.shows("Run now")

	// A page that is open while its target is with another member says so, and does not take that for an outage.
	b.do(chromedp.Navigate(first + path + "&here=1"))
	b.text(fmt.Sprintf("history.replaceState(null, '', %q)", first+path))
	b.refresh()
	b.shows("The member b polls this target now")
	b.expect("document.getElementById('offline').hidden", "true")
	b.fits("elsewhere")
	b.follow("#elsewhere a")
	b.shows("Run now")

	b.do(chromedp.Navigate(first + "target?check=mail&target=unheard-of"))
	b.shows("no such target", "Look for it on b")
}
