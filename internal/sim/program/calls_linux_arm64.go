package program

import "github.com/axle/axle/internal/sim/bridge"

const machine = "aarch64"

// attachOldCalls has nothing to do, since arm64 has only the newer forms.
func attachOldCalls(bridge.Handlers) {}
