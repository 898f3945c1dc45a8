package cluster

import (
	"bytes"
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

	// Checks are the digests of its checks, sorted. Claims has an item for each, but not from the first release.
	Checks []string `json:"checks"`
	Claims []claim  `json:"claims,omitempty"`

	Census

	// Regrouping is set while it waits for members that etcd has forgotten.
	Regrouping bool `json:"regrouping,omitempty"`
}

// A claim says which targets of a check other members may leave to this one.
type claim struct {
	Digest string    `json:"digest"` // of the Terms
	Name   string    `json:"name"`   // a hash of the check's
	Sums   sums      `json:"sums"`
	Steady bool      `json:"steady,omitempty"`
	Short  bool      `json:"short,omitempty"`
	Unable bucketSet `json:"unable,omitempty"` // those of the Sums with a target that it cannot probe
}

func (c claim) equal(other claim) bool {
	return c.Digest == other.Digest && c.Steady == other.Steady && c.Short == other.Short &&
		slices.Equal(c.Sums, other.Sums) && bytes.Equal(c.Unable, other.Unable)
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
	r.Claims = slices.DeleteFunc(r.Claims, func(c claim) bool { return c.Sums == nil })
	slices.SortFunc(r.Claims, func(a, b claim) int { return strings.Compare(a.Digest, b.Digest) })
	return r, nil
}

func (r *record) setClaims(claims []claim) {
	r.Claims, r.Checks = claims, nil
	for _, c := range claims {
		r.Checks = append(r.Checks, c.Digest)
	}
}

// claimOn returns the member's claim on a check, or nil.
func (r record) claimOn(digest string) *claim {
	i, found := slices.BinarySearchFunc(r.Claims, digest, func(c claim, digest string) int { return strings.Compare(c.Digest, digest) })
	if !found {
		return nil
	}
	return &r.Claims[i]
}

// claims reports whether others may have left targets of the check to the member.
func (r record) claims(digest string) bool {
	c := r.claimOn(digest)
	return c != nil && c.Steady
}

// sameClaims reports whether the two records give others the same shares.
func (r record) sameClaims(other record) bool {
	return r.Name == other.Name && slices.Equal(r.Checks, other.Checks) && slices.EqualFunc(r.Claims, other.Claims, claim.equal)
}

// ValidName returns why a fleet or a member cannot have the name, or nil.
func ValidName(name string) error {
	const longest = 300 // a host's name and a port
	if name == "" || len(name) > longest || !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
		return fmt.Errorf("a name must be 1 to %d bytes of printable text", longest)
	}
	return nil
}
