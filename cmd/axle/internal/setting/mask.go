package setting

import (
	"net/url"
	"slices"
	"strings"
)

// mask stands for a secret in an address.
const mask = "xxxxx"

// DisplayAddress returns a target's address without the secrets that a URL may hold: a password, a token in
// place of the user, and the values of parameters such as api_key. It is the form for labels, pages and logs.
// Two addresses may look the same in it; Names tells them apart.
func DisplayAddress(address string) string {
	var shown strings.Builder
	copied := 0
	for _, s := range secretSpans(address) {
		shown.WriteString(address[copied:s.from] + mask)
		copied = s.to
	}
	if copied == 0 {
		return address
	}
	return shown.String() + address[copied:]
}

// DisplayURL is DisplayAddress for a URL that names no target, and so can do without its whole query.
func DisplayURL(address string) string {
	address, _, hasQuery := strings.Cut(DisplayAddress(address), "?")
	if hasQuery {
		return address + "?" + Hidden
	}
	return address
}

// SecretsIn returns what DisplayAddress masks, both as written and unescaped.
func SecretsIn(address string) (secrets []string) {
	for _, s := range secretSpans(address) {
		secrets = append(secrets, address[s.from:s.to])
		if plain, err := url.PathUnescape(address[s.from:s.to]); err == nil {
			secrets = append(secrets, plain)
		}
	}
	return slices.Compact(secrets)
}

// A span is address[from:to].
type span struct{ from, to int }

// secretSpans returns the places of an address's secrets, in order.
func secretSpans(address string) (spans []span) {
	if !strings.Contains(address, "@") && !strings.Contains(address, "=") { // ContainsAny is several times slower.
		return nil
	}
	info := userinfoOf(address)
	user, password, hasPassword := strings.Cut(address[info.from:info.to], ":")
	if user != "" && isFiller(password) {
		spans = append(spans, span{info.from, info.from + len(user)})
	}
	if hasPassword {
		spans = append(spans, span{info.to - len(password), info.to})
	}
	return appendParameters(spans, address, info.to)
}

// isFiller knows the passwords that APIs ask for beside a token in place of the user.
func isFiller(password string) bool {
	return slices.Contains([]string{"", "x", "X", "x-oauth-basic", "api_token"}, password)
}

// userinfoOf returns the place of the user and the password, which is empty if there are none.
func userinfoOf(address string) span {
	start := 0
	if scheme, _, found := strings.Cut(address, "://"); found && !strings.ContainsAny(scheme, "/?@") {
		start = len(scheme) + len("://")
	}
	authority := address[start:]
	if !strings.Contains(authority, "@") {
		return span{}
	}
	// A password with a bare "/" makes the URL invalid, and is hidden all the same.
	if end := strings.IndexAny(authority, "/?#"); end >= 0 {
		if _, err := url.Parse("//" + authority[:end]); err == nil {
			authority = authority[:end]
		}
	}
	return span{start, start + max(strings.LastIndex(authority, "@"), 0)}
}

// appendParameters adds the secret values in the query and the fragment that come after address[:from].
func appendParameters(spans []span, address string, from int) []span {
	next := strings.IndexAny(address[from:], "?#")
	for next >= 0 {
		from += next + 1
		parameter := address[from:]
		next = strings.IndexAny(parameter, "&#")
		if next >= 0 {
			parameter = parameter[:next]
		}
		if name, value, _ := strings.Cut(parameter, "="); value != "" && isSecretParameter(name, value) {
			spans = append(spans, span{from + len(name) + 1, from + len(parameter)})
		}
	}
	return spans
}

var (
	secretNames   = []string{"pass", "pw", "pwd", "auth", "sig", "jwt", "sid", "session", "sessionid", "bearer", "appid", "hmac"}
	secretEndings = []string{"key", "token", "secret", "password", "passwd", "passphrase", "signature", "credential", "credentials", "authorization"}
)

func isSecretParameter(name, value string) bool {
	const shortestCode = 16 // Azure's keys are called "code", and so are HTTP statuses
	if plain, err := url.QueryUnescape(name); err == nil {
		name = plain
	}
	name = strings.TrimRight(strings.ToLower(name), "[]0123456789")
	lastWord := name[strings.LastIndexAny(name, "_-.[")+1:]
	return slices.Contains(secretNames, lastWord) || name == "code" && len(value) >= shortestCode ||
		slices.ContainsFunc(secretEndings, func(ending string) bool { return strings.HasSuffix(name, ending) })
}
