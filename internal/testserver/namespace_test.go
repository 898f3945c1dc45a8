package testserver

import (
	"net"
	"os"
	"testing"
)

func TestNamespaceHasOnlyLoopbackAndItsOwnRules(t *testing.T) {
	ns := InNamespace(t)
	if ns == nil {
		return
	}
	addrs, err := net.InterfaceAddrs()
	if err != nil || len(addrs) == 0 {
		t.Fatalf("addresses %v: %v", addrs, err)
	}
	for _, addr := range addrs {
		if !addr.(*net.IPNet).IP.IsLoopback() {
			t.Errorf("the namespace has the address %v", addr)
		}
	}
	if rules := ns.Run("nft", "list", "ruleset"); rules != "" {
		t.Errorf("the namespace starts with rules:\n%s", rules)
	}
	ns.AllowPingSockets()
	ns.DropRoot()
	if os.Geteuid() == 0 {
		t.Error("the process is still root's")
	}
}
