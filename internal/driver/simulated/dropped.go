package simulated

import "github.com/axle/axle/internal/driver"

// Dropped implements driver.Driver. It cannot tell.
func (*Driver) Dropped(driver.Socket) int { return 0 }
