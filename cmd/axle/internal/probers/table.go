// Package probers lists the kinds of prober. Each is a package below this one,
// with its settings, targets, secrets, labels, metrics and reasons.
package probers

import (
	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/probers/dns"
	"github.com/axle/axle/cmd/axle/internal/probers/file"
	"github.com/axle/axle/cmd/axle/internal/probers/grpc"
	"github.com/axle/axle/cmd/axle/internal/probers/http"
	"github.com/axle/axle/cmd/axle/internal/probers/hwmon"
	"github.com/axle/axle/cmd/axle/internal/probers/icmp"
	"github.com/axle/axle/cmd/axle/internal/probers/json"
	"github.com/axle/axle/cmd/axle/internal/probers/redfish"
	"github.com/axle/axle/cmd/axle/internal/probers/snmp"
	"github.com/axle/axle/cmd/axle/internal/probers/tcp"
	"github.com/axle/axle/cmd/axle/internal/probers/unix"
	"github.com/axle/axle/cmd/axle/internal/probers/websocket"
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
	"snmp":      snmp.New,
	"tcp":       tcp.New,
	"unix":      unix.New,
	"websocket": websocket.New,
}
