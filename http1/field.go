package http1

import (
	"net/http"
	"net/textproto"
	"slices"
	"strings"
)

// charset is a set of bytes.
type charset [256]bool

func alphanumericAnd(others string) *charset {
	var set charset
	for _, c := range []byte("0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ" + others) {
		set[c] = true
	}
	return &set
}

var (
	tokenBytes = alphanumericAnd("!#$%&'*+-.^_`|~")     // RFC 9110, section 5.6.2
	hostBytes  = alphanumericAnd("-._~!$&'()*+,;=%:[]") // RFC 3986, sections 3.2.2 and 3.2.3
)

func (set *charset) covers(s string) bool {
	for i := range len(s) {
		if !set[s[i]] {
			return false
		}
	}
	return true
}

// isToken reports whether s can be a method or the name of a field.
func isToken(s string) bool { return s != "" && tokenBytes.covers(s) }

// isFieldValue reports whether s is free of control characters other than the tab.
func isFieldValue(s string) bool {
	return !strings.ContainsFunc(s, func(c rune) bool { return c < ' ' && c != '\t' || c == 0x7f })
}

func isListSeparator(c rune) bool { return c == ',' || c == ' ' || c == '\t' }

// hasToken reports whether a field's value lists token, in any case.
func hasToken(list, token string) bool {
	for item := range strings.FieldsFuncSeq(list, isListSeparator) {
		if len(item) == len(token) && strings.EqualFold(item, token) { // The lengths keep the folding to ASCII.
			return true
		}
	}
	return false
}

func switchesProtocol(status int, header http.Header) bool {
	if status != http.StatusSwitchingProtocols || first(header["Upgrade"]) == "" {
		return false
	}
	options := strings.Split(strings.Join(header["Connection"], ","), ",")
	return slices.ContainsFunc(options, func(o string) bool { return strings.EqualFold(textproto.TrimString(o), "upgrade") })
}

// first returns a field's first value, or the empty string.
func first(values []string) string {
	if len(values) == 0 {
		return ""
	}
	return values[0]
}

// appendField writes a line for each value. A line end in a value becomes a space, and a field with an invalid name
// is left out, so that neither can add to the message.
func appendField(b []byte, name string, values ...string) []byte {
	if !isToken(name) {
		return b
	}
	for _, value := range values {
		b = append(append(b, name...), ": "...)
		start := len(b)
		b = append(b, textproto.TrimString(value)...)
		for i, c := range b[start:] {
			if c == '\r' || c == '\n' {
				b[start+i] = ' '
			}
		}
		b = append(b, "\r\n"...)
	}
	return b
}
