package testserver

import (
	"strings"
	"testing"
)

func TestEtcdAsksForItsPasswordAlsoAfterStartingEmpty(t *testing.T) {
	t.Parallel()
	c := Etcd(t, EtcdOptions{TLS: true, Password: "secret"})
	for range 2 {
		err := c.call(c.Leader(), "kv/range", `{"key": "AA=="}`, &struct{}{})
		if err == nil || !strings.Contains(err.Error(), "user name is empty") {
			t.Fatalf("a read without the password gave %v", err)
		}
		c.StartEmpty()
	}
}
