//go:build browser

package browsertest

import (
	"bytes"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/axle/axle"
	"github.com/axle/axle/cmd/axle/internal/config"
	"github.com/axle/axle/cmd/axle/internal/fakeagent"
	"github.com/axle/axle/cmd/axle/internal/probers"
)

func TestSwitchShowsItsInterfaces(t *testing.T) {
	const alias = "<img src=x onerror=alert(1)>"
	objects := fakeagent.Switch(8)
	for i, o := range objects {
		if bytes.Equal(o.Data, []byte("server 2")) {
			objects[i].Value = fakeagent.Text(alias)
		}
	}
	loop, err := axle.New(axle.Options{})
	if err != nil {
		t.Fatal(err)
	}
	listener, err := (&fakeagent.Agent{Objects: objects, Community: "public", Started: time.Now()}).Listen(loop, "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	address := listener.LocalAddr().String()
	go func() {
		_ = loop.Run(t.Context()) // ends with the test
		loop.Close()
	}()
	c, err := config.Parse("axle.yml", []byte(`modules:
  switch: {prober: snmp, snmp: {modules: [system, interfaces], auth: public_v2}}
checks:
  - {module: switch, every: 1s, targets: ['`+address+`']}`), probers.Table)
	if err != nil {
		t.Fatal(err)
	}
	_, url := serve(t, c, false)
	b := newTab(t)
	b.do(chromedp.Navigate(url))
	b.shows(address)
	b.follow("a.name")
	b.shows("6 of 8 up", alias, "turned off")
	cells := func(port string) string {
		return `[...document.querySelector('#interfaces tr[data-key="` + port + `"]').cells].map(c => c.textContent.trim()).join('|')`
	}
	b.until(cells("1") + " === 'Gi1/0/1 server 1|up|1 Gbit/s|2 Mbit/s|1 Mbit/s|0 / 0'")
	b.until(`/\|\+\d+ \d+ \/ 0$/.test(` + cells("6") + ")")
	b.expect(cells("7"), "Gi1/0/7 server 7|down|1 Gbit/s|0 bit/s|0 bit/s|0 / 0")
	b.expect("document.querySelectorAll('#interfaces img').length", "0")
	b.fits("switch")
}
