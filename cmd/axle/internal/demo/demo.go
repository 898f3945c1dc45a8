// Package demo gives the poller something to poll when it has no file: small
// servers on loopback, two BMCs among them, and the machine's sensors.
package demo

import (
	"context"
	"crypto/rand"
	_ "embed" // for the configuration
	"errors"
	"log/slog"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"text/template"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/cmd/axle/internal/config"
	"github.com/axle/axle/cmd/axle/internal/fakebmc"
	"github.com/axle/axle/cmd/axle/internal/probers"
	"github.com/axle/axle/cmd/axle/internal/probers/icmp"
	"github.com/axle/axle/port"
	"github.com/axle/axle/stream"
)

const (
	anyPort     = "127.0.0.1:0"
	hwmonFolder = "/sys/class/hwmon"
)

var (
	//go:embed demo.yml
	configText     string
	configTemplate = template.Must(template.New("demo").Option("missingkey=error").Parse(configText))
)

// A Demo is a set of running servers. Any goroutine may use it.
type Demo struct {
	values  map[string]string // for the template
	loop    *axle.Loop
	web     []*http.Server
	running sync.WaitGroup
}

// Start starts the servers.
func Start(logger *slog.Logger) (*Demo, error) {
	loop, err := axle.New(axle.Options{Logger: logger})
	if err != nil {
		return nil, err
	}
	d := &Demo{loop: loop, values: map[string]string{"password": rand.Text(), "hwmon": "", "ping": ""}}
	if icmp.Permitted() == nil {
		d.values["ping"] = "127.0.0.1"
	}
	if inputs, _ := filepath.Glob(hwmonFolder + "/*/*_input"); len(inputs) > 0 {
		d.values["hwmon"] = hwmonFolder
	}
	err = errors.Join(
		d.serveLines("cache", cache),
		d.serveLines("relay", slowRelay),
		d.serveLines("mailbox", flappingMailbox(time.Now())),
		d.serveNames("names"),
		d.serveSwitch("switch"),
		d.serveHTTP("shop", http.HandlerFunc(shop)),
		d.serveBMC("bmc", fakebmc.Healthy),
		d.serveBMC("failing", fakebmc.Failing),
	)
	if err != nil {
		d.Close()
		return nil, err
	}
	d.running.Go(func() {
		if err := loop.Run(context.Background()); err != nil {
			logger.Error("The demo's servers have stopped", "err", err)
		}
	})
	return d, nil
}

func (d *Demo) serveLines(name string, s script) error {
	listener, err := stream.Serve(d.loop, "tcp", anyPort, port.Options{ReadTimeout: time.Minute}, s.serve)
	if err == nil {
		d.values[name] = listener.LocalAddr().String()
	}
	return err
}

func (d *Demo) serveBMC(name string, model func(time.Time) map[string]string) error {
	return d.serveHTTP(name, fakebmc.New(fakebmc.Options{Username: "monitor", Password: d.values["password"], Model: model}))
}

func (d *Demo) serveHTTP(name string, h http.Handler) error {
	listener, err := net.Listen("tcp", anyPort)
	if err != nil {
		return err
	}
	d.values[name] = "http://" + listener.Addr().String()
	server := &http.Server{Handler: h, ReadHeaderTimeout: time.Minute}
	d.web = append(d.web, server)
	d.running.Go(func() { _ = server.Serve(listener) }) // a server that fails shows as down
	return nil
}

// Config returns the configuration that polls the servers.
func (d *Demo) Config() (*config.Config, error) {
	var text strings.Builder
	if err := configTemplate.Execute(&text, d.values); err != nil {
		return nil, err
	}
	return config.Parse("demo", []byte(text.String()), probers.Table)
}

// Close stops the servers.
func (d *Demo) Close() {
	d.loop.Stop()
	for _, server := range d.web {
		_ = server.Close() // nothing is left to do about a listener that will not close
	}
	d.running.Wait()
	d.loop.Close()
}
