package discovery

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/axle/axle/cmd/axle/internal/probe"
)

func TestSourcesCredentialsFollowNoRedirectToAnotherHostOrOutOfTLS(t *testing.T) {
	// The answer's one target is what the last request showed.
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if to := r.URL.Query().Get("to"); to != "" {
			http.Redirect(w, r, to, http.StatusFound)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `[{"targets": ["[%s,%s,%t]"]}]`, r.Header.Get("Authorization"), r.Header.Get("X-Key"), r.Referer() != "")
	})
	plain, secure := httptest.NewServer(handler), httptest.NewTLSServer(handler)
	defer plain.Close()
	defer secure.Close()
	const credentials = "bearer_token: a, http_headers: {X-Key: {secrets: [b]}}, tls_config: {insecure_skip_verify: true}"
	for _, tc := range []struct{ from, to, more, want string }{
		{plain.URL, secure.URL, "", "[Bearer a,b,true]"},
		{secure.URL, plain.URL, "", "[,,false]"},
		{plain.URL, strings.Replace(plain.URL, "127.0.0.1", "localhost", 1), "", "[,,false]"},
		{plain.URL, secure.URL, "follow_redirects: false", "error: the answer has status 302"},
	} {
		source := decode[HTTP](t, fmt.Sprintf("{url: '%s?to=%s', %s, %s}", tc.from, tc.to, credentials, tc.more))
		if got := first(source.origin(Env{Net: probe.System(nil)})); got != tc.want {
			t.Errorf("%+v: got %s", tc, got)
		}
	}
}
