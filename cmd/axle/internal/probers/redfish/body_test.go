package redfish

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/axle/axle/cmd/axle/internal/fakebmc"
	"github.com/axle/axle/cmd/axle/internal/probe"
)

// padded is an empty collection of so many bytes.
func padded(size int) http.HandlerFunc {
	const document = `{"Members": []}`
	return func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, document+strings.Repeat(" ", size-len(document)))
	}
}

func TestAnswersOfAllPollsShareOneBound(t *testing.T) {
	inBubble(t, fakebmc.Options{}, func(r *rig) {
		held := &r.session.pool.held
		want := r.readings(0)

		held.Store(maxHeld / 2) // by other polls
		wantEqual(r, r.readings(0), want)
		r.on(sensorsPath, padded(2*ordinaryPoll))
		r.wantFailure(probe.Local, 0, "no room")
		r.on(sensorsPath, padded(maxBody+1))
		r.wantFailure(probe.Limit, 4, "16 MiB")
		if left := held.Add(-maxHeld / 2); left != 0 {
			r.Errorf("%d bytes are still counted", left)
		}

		r.on(sensorsPath, padded(2*ordinaryPoll))
		r.readings(0)
		held.Store(maxHeld)
		r.wantFailure(probe.Local, 0, "no room")
	})
}
