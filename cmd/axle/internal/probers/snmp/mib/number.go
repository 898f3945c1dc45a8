package mib

import (
	"encoding/binary"
	"time"

	"github.com/itchyny/timefmt-go"

	"github.com/axle/axle/cmd/axle/internal/probers/snmp/codec"
)

// exactFloats is where a float64 stops holding every whole number.
const exactFloats = 1 << 53

// number returns false for a value that is no number.
func number(v codec.Value, wrap bool) (float64, bool) {
	switch {
	case v.Type == codec.Counter64 && wrap:
		return float64(uint64(v.Int()) % exactFloats), true
	case v.Type == codec.Counter64:
		return float64(uint64(v.Int())), true
	case v.IsInteger():
		return float64(v.Int()), true
	}
	f, size := v.Float()
	return f, size > 0
}

// date reads RFC 2579's DateAndTime as Unix time. Without a zone it is in UTC.
func date(v codec.Value) (float64, bool) {
	d := v.Data
	hasZone := len(d) == 11 && (d[8] == '+' || d[8] == '-') && d[9] <= 24 && d[10] <= 60
	if !isBytes(v) || len(d) != 8 && !hasZone {
		return 0, false
	}
	t := time.Date(int(binary.BigEndian.Uint16(d)), time.Month(d[2]), int(d[3]), int(d[4]), int(d[5]), int(d[6])+int(d[7])/10, 0, time.UTC)
	if hasZone {
		east := time.Duration(d[9])*time.Hour + time.Duration(d[10])*time.Minute
		if d[8] == '-' {
			east = -east
		}
		t = t.Add(-east)
	}
	return float64(t.Unix()), true
}

// patternedDate reads a text by a pattern of strptime's.
func patternedDate(v codec.Value, pattern string) (float64, bool) {
	t, err := timefmt.Parse(valueText(v, displayString), pattern)
	return float64(t.Unix()), err == nil
}

// ntpTime reads the whole seconds of a timestamp of NTP's, which counts from 1900.
func ntpTime(v codec.Value) (float64, bool) {
	const secondsTo1970 = 2_208_988_800
	if !isBytes(v) || len(v.Data) < 8 {
		return 0, false
	}
	return float64(binary.BigEndian.Uint32(v.Data)) - secondsTo1970, true
}

// hasBit counts from the highest bit of the first byte.
func hasBit(data []byte, bit int64) bool {
	return bit >= 0 && bit/8 < int64(len(data)) && data[bit/8]&(0x80>>(bit%8)) != 0
}
