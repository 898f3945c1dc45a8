//go:build unix && !linux && !darwin

package portable

import "github.com/axle/axle/internal/driver"

func queuesAreEmpty(int, driver.Network) bool { return false }
