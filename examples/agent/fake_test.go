package main

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"testing"

	"github.com/axle/axle"
	"github.com/axle/axle/coro"
	"github.com/axle/axle/disk"
	"github.com/axle/axle/internal/leaktest"
	"github.com/axle/axle/port"
	"github.com/axle/axle/stream"
)

func TestMain(m *testing.M) { leaktest.Main(m) }

const group = "239.255.5.2:5020"

// The value that each fake device has.
var values = map[string]int{"meter": 230, "pump": 1450, "tank": 0x0d13, "users": 3}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// serveTCP is a Modbus device that has unit 1. It returns its port.
func serveTCP(loop *axle.Loop, address, name string) int {
	p := must(stream.Serve(loop, "tcp", address, port.Options{}, func(_ *coro.Co, conn *stream.Conn) error {
		for request := make([]byte, 12); ; {
			if _, err := io.ReadFull(conn, request); err != nil {
				return nil
			}
			answer := binary.BigEndian.AppendUint16([]byte{request[0], request[1], 0, 0, 0, 5, 1, 3, 2}, uint16(values[name]))
			if string(request[2:]) != "\x00\x00\x00\x06\x01\x03\x00\x00\x00\x01" {
				answer = []byte{request[0], request[1], 0, 0, 0, 3, request[6], 0x83, 11}
			}
			_, _ = conn.Write(answer) // The next read fails too.
		}
	}))
	return p.LocalAddr().(*net.TCPAddr).Port
}

// servePump is a Modbus device that answers to discovery.
func servePump(loop *axle.Loop, through string) {
	answer := fmt.Append(nil, "pump ", serveTCP(loop, ":1502", "pump"))
	p := must(port.Listen(loop, "udp", group, func(e port.Event) bool {
		if e.Kind == port.Read && string(e.Port.Data()) == question {
			_, _ = e.Port.WriteToAddrPort(answer, e.From) // The agent asks again.
		}
		return false
	}, port.Options{Interface: through}))
	_ = p.SetReceiving(true) // It is open.
}

// serveTank is the handler of unit 1 on a serial line. It skips what is not a
// whole request, whose checksum is the well-known one.
func serveTank(e port.Event) bool {
	switch p := e.Port; e.Kind {
	case port.Connect:
		_ = p.SetReceiving(true) // It is open.
	case port.Read:
		if request := p.Until("\x01\x03\x00\x00\x00\x01\x84\x0a"); request != nil {
			p.Consume(len(request))
			answer := binary.BigEndian.AppendUint16([]byte{1, 3, 2}, uint16(values["tank"]))
			_, _ = p.Write(binary.LittleEndian.AppendUint16(answer, crc(answer))) // The agent asks again.
		}
	default:
	}
	return false
}

// save replaces the settings durably.
func save(t *testing.T, files disk.FS, text string) {
	t.Helper()
	s := store{files: files}
	check(t, s.sync("new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, []byte(text)))
	check(t, files.Rename("new", settingsFile))
	check(t, s.sync(".", os.O_RDONLY, nil))
}

// onDisk returns the readings in all the logs, and how many logs there are.
func onDisk(t *testing.T, files disk.FS) (all []reading, logs int) {
	for _, entry := range must(files.ReadDir(".")) {
		if !strings.HasSuffix(entry.Name(), ".log") {
			continue
		}
		logs++
		f := must(files.OpenFile(entry.Name(), os.O_RDONLY, 0))
		for line := range bytes.Lines(must(io.ReadAll(f))) {
			if r := (reading{}); json.Unmarshal(line, &r) == nil {
				all = append(all, r)
			}
		}
		check(t, f.Close())
	}
	return all, logs
}
