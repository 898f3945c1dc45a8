package sensor

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"
)

// surveyOf returns a survey of n sensors with one name and id, and with thresholds.
func surveyOf(n int, name string) *Survey {
	v := new(Survey)
	device := v.Add(Source{Address: "/", Name: "d"})
	for i := range n {
		v.Add(Source{Address: fmt.Sprint("/", i), Name: name, ID: name, Device: device, List: "l"}).AddReading(Voltage, 2, Limits{1, 3})
	}
	return v
}

func TestLongNamesAreStillToldApartAndThresholdsAreBeyondTheLimit(t *testing.T) {
	v := surveyOf(MaxReadings, strings.Repeat("é\xff", 200))
	if err := v.Settle(new(Memory)); err != nil {
		t.Fatal(err)
	}
	readings, err := v.series.Readings()
	if err != nil || len(readings) != 3*MaxReadings {
		t.Fatalf("%d readings, %v", len(readings), err)
	}
	for _, r := range readings {
		if label := r.Labels[1].Value; len(label) > maxLabelBytes || !utf8.ValidString(label) {
			t.Fatalf("the label is %q", label)
		}
	}
}

func TestSourcesAreBounded(t *testing.T) {
	v := surveyOf(maxSources+10, "a")
	if err := v.Settle(new(Memory)); !errors.Is(err, ErrTooMany) || len(v.sources) != maxSources {
		t.Errorf("%d sources, %v", len(v.sources), err)
	}
}
