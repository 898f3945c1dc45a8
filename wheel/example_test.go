package wheel_test

import (
	"fmt"
	"log"
	"time"

	"github.com/axle/axle/wheel"
)

func Example() {
	w, err := wheel.New[string]()
	if err != nil {
		log.Fatal(err)
	}
	w.Add(25*time.Millisecond, "timeout")
	beat := w.Add(10*time.Millisecond, "heartbeat")

	for now, ok := w.Next(); ok; now, ok = w.Next() { // a real loop sleeps until now
		for id, name := range w.Expire(now) {
			fmt.Println(now, name)
			if id == beat && now < 30*time.Millisecond {
				w.Move(id, now+10*time.Millisecond) // moved, so it lives on
			}
		}
	}
	// Output:
	// 10ms heartbeat
	// 20ms heartbeat
	// 25ms timeout
	// 30ms heartbeat
}

func ExampleNew() {
	_, err := wheel.New[string](
		wheel.Level{Tick: 10 * time.Millisecond, Slots: 512},
		wheel.Level{Tick: time.Minute, Slots: 64},
	)
	fmt.Println(err)
	// Output: wheel: level 1 (64 × 1m0s): tick must be within the span of the level below, 5.12s
}
