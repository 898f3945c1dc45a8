//go:build !linux

package axle_test

import (
	"errors"
	"testing"

	"github.com/axle/axle"
)

func TestLinuxDriversGiveTheCauseAndTheWayOut(t *testing.T) {
	for _, b := range []axle.Backend{axle.Epoll, axle.IOUring} {
		_, err := axle.New(axle.Options{Backend: b})
		matches(t, "New", err, errors.ErrUnsupported)
		mentions(t, err, "needs Linux", "leave Options.Backend empty")
	}
	t.Setenv("AXLE_BACKEND", "")
	equal(t, "driver", newFixture(t, axle.Options{}).Backend(), axle.Portable)
}
