// Package probers lists the kinds of prober. Each is a package below this one,
// with its settings, targets, secrets, labels, metrics and reasons.
package probers

import (
	"github.com/axle/axle/internal/poller/probe"
	"github.com/axle/axle/internal/poller/probers/dns"
	"github.com/axle/axle/internal/poller/probers/file"
	"github.com/axle/axle/internal/poller/probers/grpc"
	"github.com/axle/axle/internal/poller/probers/http"
	"github.com/axle/axle/internal/poller/probers/hwmon"
	"github.com/axle/axle/internal/poller/probers/icmp"
	"github.com/axle/axle/internal/poller/probers/json"
	"github.com/axle/axle/internal/poller/probers/redfish"
	"github.com/axle/axle/internal/poller/probers/tcp"
	"github.com/axle/axle/internal/poller/probers/unix"
	"github.com/axle/axle/internal/poller/probers/websocket"
)

// Table holds every prober that axle has.
var Table = probe.Table{
	"dns":       dns.New,
	"file":      file.New,
	"grpc":      grpc.New,
	"http":      http.New,
	"hwmon":     hwmon.New,
	"icmp":      icmp.New,
	"json":      json.New,
	"redfish":   redfish.New,
	"tcp":       tcp.New,
	"unix":      unix.New,
	"websocket": websocket.New,
}
