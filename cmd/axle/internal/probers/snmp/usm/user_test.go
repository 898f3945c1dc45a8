package usm

import (
	"encoding/hex"
	"testing"
)

// The vectors are those of RFC 3414, appendix A.3.
func TestKeysAreThoseOfTheRFC(t *testing.T) {
	engineID := append(make([]byte, 11), 2)
	for name, want := range map[string]string{"MD5": "526f5eed9fcce26f8964c2930787d82b", "SHA": "6695febc9288e36282235fc7151f128497b38f3f"} {
		d := Digests[name]
		if got := hex.EncodeToString(d.localise(d.stretch([]byte("maplesyrup")), engineID)); got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}
