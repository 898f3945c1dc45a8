package programs

import (
	"embed"
	"io/fs"
	"slices"
	"strings"

	"github.com/axle/axle/internal/sim/gotree"
)

var (
	//go:embed std/runtime/axle*.go std/syscall/axle.go std/sync/atomic/axle.go
	added embed.FS
	//go:embed protocol/protocol.go
	protocolFile string
)

// Overlay returns all of the changes.
func Overlay() gotree.Overlay {
	return gotree.Overlay{
		Releases: []string{"go1.26", "go1.27"},
		Edits:    slices.Concat(oneThread, sameMachine, clock, scheduling, allocators(), atomics, systemCalls, signals, coverage),
		Files:    files(),
	}
}

// files returns the added files as the tree needs them. The protocol becomes a part
// of package runtime, since the go command takes no new package there.
func files() map[string]string {
	const here = "github.com/axle/axle/internal/sim/gotree/programs/"
	relocate := strings.NewReplacer(`"`+here+`protocol"`, "", "protocol.", "", here+"std/", "")
	all := map[string]string{
		"runtime/axle_protocol.go": strings.Replace(protocolFile, "package protocol", "package runtime", 1),
		"runtime/netpoll_epoll.go": "package runtime\n", // axle_poll.go takes its place.
	}
	// Reading embedded files cannot fail.
	_ = fs.WalkDir(added, "std", func(path string, d fs.DirEntry, _ error) error {
		if !d.IsDir() {
			text, _ := added.ReadFile(path)
			all[strings.TrimPrefix(path, "std/")] = relocate.Replace(string(text))
		}
		return nil
	})
	return all
}
