package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"time"

	"github.com/axle/axle/disk"
)

const settingsFile = "agent.json"

type settings struct {
	Seconds   float64        // between polls
	Group     netip.AddrPort // where to ask for more devices, if anywhere
	Interface string         // and on which interface
	Devices   []device
}

// A device is a Modbus unit, whose first holding register is read, or a command
// that prints a whole number.
type device struct {
	Name             string
	Network, Address string
	Baud             int
	NoParity         bool // for a serial line; by default it has even parity
	Unit             byte
	Command          []string
}

func (s settings) period() time.Duration { return time.Duration(s.Seconds * float64(time.Second)) }

// readSettings blocks, so it runs in the lane.
func readSettings(files disk.FS) (s settings, err error) {
	f, err := files.OpenFile(settingsFile, os.O_RDONLY, 0)
	if err != nil {
		return s, err
	}
	defer f.Close()
	decoder := json.NewDecoder(f)
	decoder.DisallowUnknownFields()
	err = decoder.Decode(&s)
	if err == nil {
		err = s.check()
	}
	if err != nil {
		return s, fmt.Errorf("%s: %w", settingsFile, err)
	}
	return s, nil
}

func (s settings) check() error {
	if s.Seconds < 0.01 || s.Seconds > 86400 {
		return errors.New("seconds must be from 0.01 to 86400")
	}
	names := map[string]bool{"": true}
	for _, d := range s.Devices {
		switch {
		case names[d.Name]:
			return fmt.Errorf("device %q needs a name of its own", d.Name)
		case len(d.Command) == 0 && d.Network != "tcp" && d.Network != "serial":
			return fmt.Errorf("device %q needs a command, or the network tcp or serial", d.Name)
		}
		names[d.Name] = true
	}
	return nil
}
