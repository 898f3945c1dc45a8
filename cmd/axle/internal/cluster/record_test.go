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
		Checks: []string{"0123456789abcdef", "fedcba9876543210"}, Counts: Counts{Targets: 1000, Down: 3}, Regrouping: true,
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

func TestOnlyWebAddressesAreTakenFromARecord(t *testing.T) {
	for _, address := range []string{"javascript:alert(1)", "/relative", "http://", "ftp://a.example/", "http://a b/"} {
		value := record{Version: recordVersion, Name: "a", URL: address}.encode()
		if got, err := decodeRecord(Entry{Key: "a/X", Value: value, Leased: true}); err != nil || got.URL != "" {
			t.Errorf("%s is read as %q, %v", address, got.URL, err)
		}
	}
}
