//go:build !unix

package portable

import (
	"errors"
	"os"

	"github.com/axle/axle/internal/driver"
)

const hasUnixgram = false

// Adopt implements driver.Driver.
func (*Driver) Adopt(*os.File, driver.Description, driver.Options) (driver.Socket, error) {
	return -1, errors.ErrUnsupported
}
