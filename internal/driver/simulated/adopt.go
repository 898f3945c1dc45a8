package simulated

import (
	"errors"
	"fmt"
	"os"

	"github.com/axle/axle/internal/driver"
)

// Adopt implements driver.Driver.
func (*Driver) Adopt(*os.File, driver.Description, driver.Options) (driver.Socket, error) {
	return -1, fmt.Errorf("a simulation has no real descriptors: %w", errors.ErrUnsupported)
}
