package cluster

import (
	"reflect"
	"strings"
	"testing"
)

const versionOne = `{"version":1,"name":"rack 1/a","url":"http://a.example:9115/","checks":["0123456789abcdef","fedcba9876543210"],"targets":1000,"down":3,"regrouping":true}`

func TestRecordFormatIsPinned(t *testing.T) {
	want := record{
		Version: recordVersion, Name: "rack 1/a", URL: "http://a.example:9115/",
		Checks: []string{"0123456789abcdef", "fedcba9876543210"}, Census: Census{Counts: Counts{Targets: 1000, Down: 3}}, Regrouping: true,
	}
	if got := string(want.encode()); got != versionOne {
		t.Errorf("the record is written as %s", got)
	}
	key := recordKey(want.Name, "X")
	if got := NewEtcd(nil, nil, "east/1", 0).prefix + key; got != "/axle/east%2F1/members/rack%201%2Fa/X" {
		t.Errorf("its key is %s", got)
	}
	for _, value := range []string{versionOne, strings.Replace(versionOne, "{", `{"added_later":[1],`, 1)} {
		if got, err := decodeRecord(Entry{Key: key, Value: []byte(value), Leased: true}); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s is read as %+v, %v", value, got, err)
		}
	}
}

const withClaims = `{"version":1,"name":"a","url":"","checks":["0123456789abcdef"],"claims":[{"digest":"0123456789abcdef","name":"2e7d2c03a9507ae2",` +
	`"sums":"AAAAAAAAAAEAAAAAAAAAAg==","steady":true,"short":true,"unable":"Ag=="}],"targets":2,"down":1,"listed":5,"down_sample":[7]}`

func TestClaimsFormatIsPinned(t *testing.T) {
	want := record{Version: recordVersion, Name: "a", Census: Census{Counts{2, 1}, 5, []uint32{7}}}
	want.setClaims([]claim{{"0123456789abcdef", NewCheck(Terms{Name: "c"}).nameHash, sums{1, 2}, true, true, bucketSet(nil).with(1, 2)}})
	if got := string(want.encode()); got != withClaims {
		t.Errorf("the record is written as %s", got)
	}
	if got, err := decodeRecord(Entry{Key: "a/X", Value: []byte(withClaims), Leased: true}); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("it is read as %+v, %v", got, err)
	}
}

func FuzzRecord(f *testing.F) {
	f.Add([]byte(withClaims))
	f.Add([]byte(strings.Replace(withClaims, "AAAAAAAAAAEAAAAAAAAAAg==", "AAAA", 1)))
	f.Fuzz(func(_ *testing.T, value []byte) {
		r, err := decodeRecord(Entry{Key: "a/X", Value: value, Leased: true})
		if err != nil {
			return
		}
		totalOf([]record{r, r})
		list := newTargetList(0)
		for _, c := range r.Claims { // nothing may panic
			Share{sharers: []sharer{newSharer(r.Name, &c, list.differences(c.Sums))}}.Owns("any")
		}
	})
}

func TestOnlyWebAddressesAreTakenFromARecord(t *testing.T) {
	for _, address := range []string{"javascript:alert(1)", "/relative", "http://", "ftp://a.example/", "http://a b/"} {
		value := record{Version: recordVersion, Name: "a", URL: address}.encode()
		if got, err := decodeRecord(Entry{Key: "a/X", Value: value, Leased: true}); err != nil || got.URL != "" {
			t.Errorf("%s is read as %q, %v", address, got.URL, err)
		}
	}
}
