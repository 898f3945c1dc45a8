package demo

import (
	"time"

	"github.com/axle/axle/cmd/axle/internal/fakeagent"
)

// serveSwitch starts the SNMP agent of a switch with eight ports.
func (d *Demo) serveSwitch(name string) error {
	agent := &fakeagent.Agent{Objects: fakeagent.Switch(8), Community: "public", Started: time.Now()}
	listener, err := agent.Listen(d.loop, anyPort)
	if err == nil {
		d.values[name] = listener.LocalAddr().String()
	}
	return err
}
