// Agent is a small, complete device agent, with no goroutine or mutex of its own.
// It polls Modbus devices over TCP and serial lines, finds more by multicast, reads
// a command's output as one more sensor, and appends each reading durably to a log,
// which it sets aside every night. SIGHUP has it read its settings again.
//
// It works in the folder that it is given, where agent.json holds the settings:
//
//	{
//		"seconds": 10,
//		"group": "239.255.5.2:5020",
//		"devices": [
//			{"name": "meter", "network": "tcp", "address": "127.0.0.1:502", "unit": 1},
//			{"name": "tank", "network": "serial", "address": "/dev/ttyUSB0", "baud": 19200, "unit": 7},
//			{"name": "users", "command": ["sh", "-c", "who | wc -l"]}
//		]
//	}
//
// Its tests run it against fake devices, and under crashes, cut cables and clock
// steps in the simulator.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"syscall"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/disk"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: agent FOLDER")
	}
	if err := run(os.Args[1], os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(folder string, out io.Writer) error {
	loop, err := axle.New(axle.Options{})
	if err != nil {
		return err
	}
	defer loop.Close()
	loop.OnSignal(func(os.Signal) { loop.Stop() }, os.Interrupt, syscall.SIGTERM)

	a, err := start(loop, disk.Dir(folder), func(r reading) { fmt.Fprintln(out, "stored", r.Device, r.Value) })
	if err != nil {
		return err
	}
	err = loop.Run(context.Background())

	// The lane finishes the readings that it has accepted.
	grace, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	return errors.Join(err, a.err, loop.Shutdown(grace))
}
