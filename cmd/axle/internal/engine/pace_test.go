package engine

import (
	"slices"
	"testing"
	"time"

	"github.com/axle/axle/cmd/axle/internal/health"
)

func TestFirstRunsOfALongListArePaced(t *testing.T) {
	targets := addresses(75_000)
	inBubble(t, Options{}, checkOf("module: tcp, every: 1h", targets...), nil, func(r *rig) {
		r.pass(25 * time.Second)
		equal(r.t, "readiness after 25s", r.isReady(), false)
		r.pass(6 * time.Second)
		equal(r.t, "readiness after 31s", r.isReady(), true)
		equal(r.t, "answers", r.Answered(), len(targets))
		var perSecond [31]int
		for _, address := range targets {
			perSecond[r.startsOf(address)[0]/time.Second]++
		}
		if most := slices.Max(perSecond[:]); most > 3000 {
			r.t.Errorf("first runs in each second: %v", perSecond)
		}
	})
}

func TestFirstWalksOfManySwitchesAreSpreadWider(t *testing.T) {
	targets := addresses(6000)
	inBubble(t, Options{}, checkOf("module: switch, every: 1h", targets...), nil, func(r *rig) {
		r.pass(31 * time.Second)
		var perSecond [31]int
		for _, address := range targets {
			perSecond[r.startsOf(address)[0]/time.Second]++
		}
		if most := slices.Max(perSecond[:]); most > 300 {
			r.t.Errorf("first runs in each second: %v", perSecond)
		}
	})
}

func TestSkippedRunIsTriedAgainSoonAndIsNoAnswer(t *testing.T) {
	inBubble(t, Options{}, checkOf("module: patient, every: 1h", a), map[string]string{a: "lllp"}, func(r *rig) {
		for len(r.startsOf(a)) == 0 {
			r.pass(100 * time.Millisecond)
		}
		equal(r.t, "readiness after a skipped run", r.isReady(), false)
		r.pass(11 * time.Second)
		equal(r.t, "health", r.state("patient", a).Health, health.Up)
		equal(r.t, "readiness", r.isReady(), true)
		r.pass(5 * time.Minute)
		equal(r.t, "runs", len(r.startsOf(a)), 4)
	})
}

func TestLastingShortageIsTriedAboutOnceAMinute(t *testing.T) {
	inBubble(t, Options{}, checkOf("module: tcp, every: 24h", a), map[string]string{a: "l"}, func(r *rig) {
		r.pass(time.Hour)
		if n := len(r.startsOf(a)); n < 50 || n > 80 {
			r.t.Errorf("%d tries in an hour", n)
		}
	})
}
