package epoll_test

import (
	"testing"

	"github.com/axle/axle/internal/driver/drivertest"
	"github.com/axle/axle/internal/driver/epoll"
)

func TestConformance(t *testing.T) { drivertest.RunReal(t, epoll.Open) }
