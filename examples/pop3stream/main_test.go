package main

import (
	"bytes"
	"io"
	"strings"
	"testing"

	"github.com/axle/axle/internal/leaktest"
	"github.com/axle/axle/internal/testserver"
)

func TestFetchesMailFromDovecotByteForByte(t *testing.T) {
	leaktest.Check(t)
	server := testserver.Dovecot(t)
	a := account{user: testserver.MailUser, password: testserver.MailPassword, tls: testserver.ClientTLS()}
	want := testserver.LargeMail()
	for security, address := range map[string]string{"plain": server.POP3, "stls": server.POP3, "tls": server.POP3S} {
		a.security, a.address = security, address
		var got bytes.Buffer
		if err := fetch(t.Context(), a, 2, &got); err != nil || !bytes.Equal(got.Bytes(), want) {
			t.Errorf("%s: got %d bytes and %v, want the %d of the mail", security, got.Len(), err, len(want))
		}
	}
	if err := fetch(t.Context(), a, 3, io.Discard); err == nil || !strings.Contains(err.Error(), "-ERR") {
		t.Errorf("fetching a message that is not there gave %v", err)
	}
}
