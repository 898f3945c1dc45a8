// Victim says whether the unsynced file of its last life is whole. It then syncs,
// renames and sends once a second, and says so before and after. It ignores SIGTERM.
package main

import (
	"fmt"
	"net"
	"os"
	"os/signal"
	"syscall"
	"time"
)

func must[V any](v V, err error) V {
	if err != nil {
		panic(err)
	}
	return v
}

func main() {
	signal.Ignore(syscall.SIGTERM)
	text, _ := os.ReadFile("unsynced")
	must(0, os.WriteFile("unsynced", []byte("whole"), 0o600))
	fmt.Printf("found %q\n", text)
	conn := must(net.ListenPacket("udp4", ":9"))
	for range time.Tick(time.Second) {
		file := must(os.Create("new"))
		fmt.Println("sync")
		must(0, file.Sync())
		must(0, file.Close())
		fmt.Println("rename")
		must(0, os.Rename("new", "old"))
		fmt.Println("reply")
		must(conn.WriteTo([]byte("x"), &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1), Port: 9}))
		fmt.Println("idle")
	}
}
