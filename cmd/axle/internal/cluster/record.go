package cluster

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// recordVersion names the format of a record together with the hashing that goes
// with it. A new field needs no new version, since unknown fields are ignored.
const recordVersion = 1

// A record is what a member stores about itself. It is a stored format.
type record struct {
	Version int    `json:"version"`
	Name    string `json:"name"`
	URL     string `json:"url"` // of its dashboard; empty if it does not know

	// Checks are the digests of the checks whose share it is polling, sorted.
	Checks []string `json:"checks"`

	Counts

	// Regrouping is set while it waits for members that etcd has forgotten.
	Regrouping bool `json:"regrouping,omitempty"`
}

// Counts describes a member's share.
type Counts struct {
	Targets int `json:"targets"`
	Down    int `json:"down"`
}

// recordKey has a part for the process as well as the name. So a member that
// restarts need not wait for its old lease, and two with one name see each other.
func recordKey(name, process string) string { return url.PathEscape(name) + "/" + process }

func (r record) encode() []byte {
	if r.Checks == nil {
		r.Checks = []string{}
	}
	value, _ := json.Marshal(r) // strings and numbers cannot fail
	return value
}

var errForeign = errors.New("it is not a member's record")

func decodeRecord(e Entry) (record, error) {
	var r record
	err := json.Unmarshal(e.Value, &r) // sets Version even if another field has changed its type
	switch {
	case r.Version > recordVersion:
		return r, fmt.Errorf("it has version %d, from a newer axle; this one reads version %d", r.Version, recordVersion)
	case err != nil || r.Version != recordVersion || ValidName(r.Name) != nil || !strings.HasPrefix(e.Key, recordKey(r.Name, "")):
		return r, errForeign
	case !e.Leased:
		// It would keep its share for ever, with nobody to poll it.
		return r, errors.New("it has no lease")
	}
	if u, err := url.Parse(r.URL); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		r.URL = ""
	}
	slices.Sort(r.Checks)
	return r, nil
}

func (r record) polls(check string) bool {
	_, found := slices.BinarySearch(r.Checks, check)
	return found
}

// ValidName returns why a fleet or a member cannot have the name, or nil.
func ValidName(name string) error {
	const longest = 300 // a host's name and a port
	if name == "" || len(name) > longest || !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
		return fmt.Errorf("a name must be 1 to %d bytes of printable text", longest)
	}
	return nil
}
