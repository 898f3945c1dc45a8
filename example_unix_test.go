//go:build unix

package axle_test

import (
	"context"
	"fmt"
	"os"
	"syscall"

	"github.com/axle/axle"
)

func ExampleLoop_OnSignal() {
	loop, err := axle.New(axle.Options{})
	if err != nil {
		panic(err)
	}
	defer loop.Close()

	loop.OnSignal(func(s os.Signal) {
		fmt.Println(s)
		loop.Stop()
	}, os.Interrupt, syscall.SIGTERM)
	if err := syscall.Kill(os.Getpid(), syscall.SIGTERM); err != nil {
		panic(err)
	}
	fmt.Println(loop.Run(context.Background()))
	// Output:
	// terminated
	// <nil>
}
