package main

import (
	"fmt"
	"net/netip"

	"github.com/axle/axle/coro"
	"github.com/axle/axle/port"
)

const (
	// A device answers this question with its name and its Modbus port: "pump 502".
	question = "modbus?"
	// maxDevices keeps a chatty network from filling the agent.
	maxDevices = 256
)

// discover asks the group who is there, and starts polling each new name.
func (a *agent) discover(c *coro.Co) error {
	p, err := port.Listen(a.loop, "udp", ":0", func(e port.Event) bool {
		if e.Kind == port.Read {
			a.found(string(e.Port.Data()), e.From.Addr())
		}
		return false
	}, port.Options{
		Interface: a.settings.Interface,
		OnUnsent:  func(_ []byte, _ netip.AddrPort, err error) { a.warn("discovery", err) },
	})
	if err != nil {
		return err
	}
	defer p.Close()
	if err := p.SetReceiving(true); err != nil {
		return err
	}
	if _, err := p.WriteToAddrPort([]byte(question), a.settings.Group); err != nil {
		return err
	}
	return c.Sleep(timeout)
}

func (a *agent) found(answer string, from netip.Addr) {
	var name string
	var number uint16
	if _, err := fmt.Sscanf(answer, "%32s %d", &name, &number); err == nil && !a.names[name] && len(a.names) < maxDevices {
		a.watch(device{Name: name, Network: "tcp", Address: netip.AddrPortFrom(from, number).String(), Unit: 1})
	}
}
