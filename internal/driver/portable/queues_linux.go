package portable

import "github.com/axle/axle/internal/driver/sock"

func queuesAreEmpty(fd int) bool { return sock.Settled(fd) }
