package port

import (
	"crypto/tls"
	"testing"

	"github.com/axle/axle"
)

func TestListenerDoesNotForgetAPortThatAWaitLists(t *testing.T) {
	n := new(listener)
	s := &setup{listener: n}
	n.port = newPort(new(axle.Loop), s, nil)
	listed := &Port{setup: s, phase: over, rare: &rare{waiter: new(waiter)}}
	listed.wake()
	for range 2 * maxRetained {
		(&Port{setup: s, phase: over, rare: &nothingRare}).wake()
	}
	n.forgetEnded()
	if !listed.hasWoken() || n.woken.Len() != maxRetained {
		t.Errorf("of %d ports that are left, the listed one is woken: %v", n.woken.Len(), listed.hasWoken())
	}
}

func TestRenegotiationIsRefusedWithoutTouchingTheUsersConfiguration(t *testing.T) {
	given := &tls.Config{ServerName: "service.test", Renegotiation: tls.RenegotiateFreelyAsClient}
	used := clientConfig(given, &setup{address: "other.test:443"})
	if used.Renegotiation != tls.RenegotiateNever || used.ServerName != given.ServerName || used == given {
		t.Errorf("the client would use name %q and renegotiation %v", used.ServerName, used.Renegotiation)
	}
}
