package timer_test

import (
	"slices"
	"testing"
	"time"

	"github.com/axle/axle/timer"
)

func (r *rig) reserveApart(n int) []timer.ID {
	ids := make([]timer.ID, n)
	for i := range ids {
		ids[i] = r.ReserveOn(i)
	}
	return ids
}

func TestBatchesStartPostponeAndCancel(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		ids, err := r.StartBatch([]timer.Task{
			{Delay: ms, Func: r.note}, {Delay: ms, Func: r.note}, {Delay: ms, Func: r.note},
			{Delay: 2 * ms, Func: r.note}, {Delay: 2 * ms, Period: ms, Func: r.note, Notify: r.q},
		})
		if err != nil {
			t.Fatal(err)
		}
		cancelled := r.CancelBatch([]timer.ID{ids[4], ids[4], 0})
		all := r.PostponeBatch([]timer.ID{ids[0], ids[4]}, 5*ms)
		each, err := r.PostponeEach([]timer.ID{ids[1], 0, ids[2]}, []time.Duration{9 * ms, ms, 7 * ms})
		if cancelled != 1 || all != 1 || each != 2 || err != nil {
			t.Errorf("counts %d, %d, %d and %v; want 1, 1, 2", cancelled, all, each, err)
		}
		pass(time.Second)
		r.wantCalls(2*ms, 5*ms, 7*ms, 9*ms)
		r.wantNotices(canceled(ids[4]))
	})
}

func TestLongBatchesSpanShards(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		const n = 1000
		ids, delays := r.reserveApart(n), make([]time.Duration, n)
		for i := range delays {
			delays[i] = time.Duration(i+1) * ms
		}
		if err := r.RegisterBatch(ids, slices.Repeat([]timer.Task{{Delay: time.Hour, Func: r.note}}, n)); err != nil {
			t.Fatal(err)
		}
		postponed, err := r.PostponeEach(ids, delays)
		pass(600 * ms)
		if cancelled := r.CancelBatch(ids); postponed != n || err != nil || cancelled != 400 {
			t.Errorf("postponed %d (%v) and cancelled %d, want %d and 400", postponed, err, cancelled, n)
		}
		pass(2 * time.Hour)
		r.wantCalls(delays[:600]...)
	})
}

func TestInvalidBatchChangesNothing(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		good, bad := timer.Task{Delay: ms, Func: r.note}, timer.Task{Period: -1}
		ids, live := r.reserveApart(2), r.start(timer.Task{Delay: 5 * ms, Func: r.note})

		_, err := r.StartBatch([]timer.Task{good, bad})
		wantInvalid(t, err, "negative (index 1 of the batch)")
		wantInvalid(t, r.RegisterBatch(ids, []timer.Task{good, bad}), "negative (index 1")
		wantInvalid(t, r.RegisterBatch(ids, []timer.Task{good}), "2 IDs for 1 tasks")
		for third, cause := range map[timer.ID]string{0: "not reserved", live: "not reserved", ids[0]: "given twice"} {
			wantInvalid(t, r.RegisterBatch([]timer.ID{ids[0], ids[1], third}, []timer.Task{good, good, good}), cause+" (index 2")
		}
		_, err = r.PostponeEach([]timer.ID{live}, []time.Duration{ms, ms})
		wantInvalid(t, err, "1 IDs for 2 delays")
		pass(10 * ms)
		r.wantCalls(5 * ms)

		if err := r.RegisterBatch(ids, []timer.Task{good, good}); err != nil {
			t.Errorf("the IDs are no longer reserved: %v", err)
		}
		pass(ms)
		r.wantCalls(5*ms, 11*ms, 11*ms)
	})
}
