package main

import (
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/axle/axle/sim"
)

func TestLedgerSurvivesChaos(t *testing.T) {
	if os.Getenv("FIND_BUGS") == "" {
		t.Skip("it is meant to fail; set FIND_BUGS=1")
	}
	ledger := sim.Build(t, ".", sim.BuildOptions{})
	sim.Test(t, sim.Options{Seed: 1, Runs: 100}, func(t *testing.T, w *sim.World) {
		start := func(host string) { w.Exec(host, sim.Command{Program: ledger}) }
		start("db")
		w.Chaos(sim.ChaosOptions{For: 10 * time.Second, Restart: start})
		if err := w.Run(11 * time.Second); err != nil {
			t.Fatal(err)
		}
	})
}

func TestSimulatorFindsTheBug(t *testing.T) {
	sim.Build(t, ".", sim.BuildOptions{}) // It skips this test where programs cannot run.
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestLedgerSurvivesChaos$")
	cmd.Env = append(os.Environ(), "FIND_BUGS=1")
	if out, err := cmd.CombinedOutput(); err == nil || !strings.Contains(string(out), "ledger on host db ended with status 1") {
		t.Errorf("%v:\n%s", err, out)
	}
}
