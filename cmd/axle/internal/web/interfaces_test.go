package web

import (
	"reflect"
	"strings"
	"testing"

	"github.com/axle/axle/cmd/axle/internal/probe"
)

// pollOf makes the columns of one interface. A metric may be followed by "=" and the text of its own label.
func pollOf(seconds int64, values map[string]float64) (columns []probe.Column) {
	for key, value := range values {
		name, state, _ := strings.Cut(key, "=")
		labels := probe.Labels("ifDescr", "eth0", "ifIndex", "2", strings.TrimSuffix(name, "_info"), state)
		columns = append(columns, probe.Column{Desc: &probe.Desc{Name: name}, Labels: [][]probe.Label{labels}, Values: []float64{value}, ReadAt: []int64{1000 * seconds}})
	}
	return columns
}

func TestInterfaceShowsOnlyWhatIsKnown(t *testing.T) {
	type values = map[string]float64
	for name, c := range map[string]struct {
		before, now values
		want        [6]string // state, tone, speed, in, errors, new errors
	}{
		"the first poll": {nil, values{"ifOperStatus": 1, "ifSpeed": 1e8, "ifHCInOctets": 5}, [6]string{"up", "up", "100 Mbit/s", "–", "– / –", ""}},
		"traffic and errors": {
			values{"ifHCInOctets": 0, "ifInErrors": 1, "ifOutErrors": 0}, values{"ifOperStatus": 2, "ifSpeed": 1<<32 - 1, "ifHighSpeed": 25_000, "ifHCInOctets": 75e6, "ifInErrors": 4, "ifOutErrors": 2},
			[6]string{"down", "warn", "25 Gbit/s", "10 Mbit/s", "4 / 2", "+5"},
		},
		"a reset":          {values{"ifHCInOctets": 9, "ifInOctets": 1}, values{"ifHCInOctets": 8, "ifInOctets": 8}, [6]string{"unknown", "unknown", "–", "–", "– / –", ""}},
		"slow, in 32 bits": {values{"ifInOctets": 0}, values{"ifOperStatus=up": 1, "ifOperStatus=down": 0, "ifSpeed": 1e8, "ifInOctets": 7500}, [6]string{"up", "up", "100 Mbit/s", "1 kbit/s", "– / –", ""}},
		"fast, in 32 bits": {values{"ifInOctets": 0}, values{"ifOperStatus_info=up": 1, "ifSpeed": 1e9, "ifInOctets": 7500}, [6]string{"up", "up", "1 Gbit/s", "≥ 1 kbit/s", "– / –", ""}},
		"turned off":       {nil, values{"ifOperStatus": 2, "ifAdminStatus": 2}, [6]string{"turned off", "unknown", "–", "–", "– / –", ""}},
	} {
		var report probe.Report
		report.SetColumns(pollOf(61, c.now), pollOf(1, c.before))
		result := report.Seal(nil, "")
		w := c.want
		want := []interfaceRow{{Index: "2", Name: "eth0", State: w[0], Tone: w[1], Speed: w[2], In: w[3], Out: "–", Errors: w[4], NewErrors: w[5]}}
		if got := interfacesOf(&result).Rows; !reflect.DeepEqual(got, want) {
			t.Errorf("%s:\ngot  %q\nwant %q", name, got, want)
		}
	}
}
