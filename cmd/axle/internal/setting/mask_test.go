package setting

import (
	"slices"
	"strings"
	"testing"
)

func TestDisplayAddressMasksSecrets(t *testing.T) {
	for address, want := range map[string]string{
		"https://me:hunter2@host/":                     "https://me:xxxxx@host/",
		"me:hunter2/x@host":                            "me:xxxxx@host",
		"https://hunter2@host/":                        "https://xxxxx@host/",
		"hunter2@host":                                 "xxxxx@host",
		"https://hunter2:@host/":                       "https://xxxxx:xxxxx@host/",
		"https://hunter2:x-oauth-basic@host/":          "https://xxxxx:xxxxx@host/",
		"https://:hunter2@host/":                       "https://:xxxxx@host/",
		"wss://host/a?api_key=hunter2&page=2":          "wss://host/a?api_key=xxxxx&page=2",
		"host?a=1&apiKey=hunter2&access_token=hunter2": "host?a=1&apiKey=xxxxx&access_token=xxxxx",
		"http://a:hunter2@h/?X-Amz-Signature=hunter2":  "http://a:xxxxx@h/?X-Amz-Signature=xxxxx",
		"http://h/?api%5Fkey=hunter2;b#name":           "http://h/?api%5Fkey=xxxxx#name",
		"http://h/?user[pass]=hunter2@x":               "http://h/?user[pass]=xxxxx",
		"http://h/#access_token=hunter2":               "http://h/#access_token=xxxxx",
		"http://h/f?code=hunter2hunter2hunter2":        "http://h/f?code=xxxxx",
	} {
		if got := DisplayAddress(address); got != want {
			t.Errorf("%s: got %s, want %s", address, got, want)
		}
		if !strings.Contains(strings.Join(SecretsIn(address), " "), "hunter2") {
			t.Errorf("the secrets in %s are %q", address, SecretsIn(address))
		}
	}
}

func TestDisplayAddressLeavesOthersAlone(t *testing.T) {
	for _, address := range []string{
		"a:1", "@abstract", "http://a:8080/@me", "a:80/?mail=b:c@d", "/run/user@1.sock", "http://a/?code=200&author=b&keyword=c&token=", "/a/key=b",
	} {
		if got := DisplayAddress(address); got != address {
			t.Errorf("%q became %q", address, got)
		}
	}
}

func TestAddressesThatDifferInASecretGetNamesApartInAnyOrder(t *testing.T) {
	list := []string{"h?key=b", "h?key=a", "h?key=c", "h?key=b", "i?key=a", "j"}
	want := []string{"h?key=xxxxx#2", "h?key=xxxxx", "h?key=xxxxx#3", "h?key=xxxxx#2", "i?key=xxxxx", "j"}
	for i := range list {
		names := NamesOf(slices.Values(slices.Concat(list[i:], list[:i])))
		for j, address := range list {
			if got := names.Of(address); got != want[j] {
				t.Errorf("%s is named %s, want %s", address, got, want[j])
			}
		}
	}
}

func FuzzDisplayAddress(f *testing.F) {
	f.Add("https://me:pw@host/a?b=c#d", "hunter2")
	f.Fuzz(func(t *testing.T, address, secret string) {
		DisplayAddress(address)
		if secret == "" || strings.ContainsAny(secret, "&#") {
			return
		}
		if got := DisplayAddress("http://host/?token=" + secret); got != "http://host/?token=xxxxx" {
			t.Errorf("got %q", got)
		}
	})
}
