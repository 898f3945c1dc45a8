package main

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/coro"
	"github.com/axle/axle/internal/leaktest"
	"github.com/axle/axle/sim"
)

func TestMain(m *testing.M) { leaktest.Main(m) }

func TestDepositsAddUpOnARealLoop(t *testing.T) {
	const want = "paid in 5, balance 5\npaid in 20, balance 25\npaid in 100, balance 125\n"
	var out strings.Builder
	if err := run(&out); err != nil || out.String() != want {
		t.Errorf("error %v, output:\n%swant:\n%s", err, &out, want)
	}
}

func openBank(t *testing.T, w *sim.World) *account {
	a, quiet := new(account), axle.Options{Logger: slog.New(slog.DiscardHandler)}
	if _, err := a.serve(w.Host("bank", quiet), ":80"); err != nil {
		t.Fatal(err)
	}
	return a
}

// flap cuts the network for some seconds, again and again.
func flap(w *sim.World) {
	l := w.Host("weather", axle.Options{})
	l.Every(5*time.Second, func() {
		w.Partition("shop", "bank")
		l.After(time.Duration(l.Rand().Int64N(int64(4500*time.Millisecond))), func() { w.Heal("shop", "bank") })
	})
}

func TestEachDepositCountsOnceUnderPartitions(t *testing.T) {
	repeats := 0
	sim.Test(t, sim.Options{Seed: 1, Runs: 30}, func(t *testing.T, w *sim.World) {
		w.SetFaults(sim.Faults{Latency: 40 * time.Millisecond, Jitter: 20 * time.Millisecond, Split: true, Reset: 0.02})
		bank := openBank(t, w)
		flap(w)

		teller, confirmed := client{address: "bank:80"}, 0
		coro.Spawn(w.Host("shop", axle.Options{}), func(c *coro.Co) error {
			for range 50 {
				balance, err := teller.deposit(c, 10)
				confirmed += 10
				if err != nil || balance != confirmed {
					t.Errorf("balance %d, want %d; error %v", balance, confirmed, err)
				}
			}
			return nil
		})
		if err := w.Run(10 * time.Minute); err != nil {
			t.Fatal(err)
		}
		if confirmed != 500 || bank.balance != 500 {
			t.Errorf("%d confirmed, and the bank has %d; want 500", confirmed, bank.balance)
		}
		repeats += bank.repeats
	})
	if repeats == 0 {
		t.Error("no deposit reached the bank twice, so the faults prove little")
	}
}

func TestClientGivesUpInAPartitionThatLasts(t *testing.T) {
	sim.Test(t, sim.Options{}, func(t *testing.T, w *sim.World) {
		bank, shop := openBank(t, w), w.Host("shop", axle.Options{})
		w.Partition("shop", "bank")

		var failure error
		coro.Spawn(shop, func(c *coro.Co) error {
			defer shop.Stop()
			_, failure = (&client{address: "bank:80"}).deposit(c, 10)
			return nil
		})
		began := time.Now()
		if err := shop.Run(t.Context()); err != nil {
			t.Fatal(err)
		}
		if took := time.Since(began); !errors.Is(failure, context.DeadlineExceeded) || took != patience || bank.balance != 0 {
			t.Errorf("after %v the bank has %d, and the error is %v", took, bank.balance, failure)
		}
	})
}
