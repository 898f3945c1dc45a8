package http1

import (
	"bytes"
	"net/http"
	"net/textproto"
	"slices"
	"strconv"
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

// listsToken is hasToken for all the values of a field.
func listsToken(values []string, token string) bool {
	return slices.ContainsFunc(values, func(list string) bool { return hasToken(list, token) })
}

// rawField returns the last value of a field in a head, for the fields that net/http's parsers remove.
func rawField(head []byte, name string) (value []byte, found bool) {
	for line := range bytes.Lines(head) {
		if len(line) > len(name) && line[len(name)] == ':' && bytes.EqualFold(line[:len(name)], []byte(name)) {
			value, found = bytes.TrimSpace(line[len(name)+1:]), true
		}
	}
	return value, found
}

// hasFaultyFraming reports whether a message has Transfer-Encoding beside Content-Length, or in HTTP/1.0. Two readers
// may then disagree about where it ends, so no message may follow it (RFC 9112, section 6.1).
func hasFaultyFraming(head []byte, isHTTP11 bool, codings []string) (faulty bool) {
	switch {
	case !isHTTP11:
		_, faulty = rawField(head, "Transfer-Encoding")
	case codings != nil:
		_, faulty = rawField(head, "Content-Length")
	}
	return faulty
}

// declaredLength returns the value of Content-Length, or -1. It reports false if there is a value that is no length.
func declaredLength(values []string) (length int64, ok bool) {
	if first(values) == "" {
		return -1, true
	}
	n, err := strconv.ParseUint(values[0], 10, 63)
	if err != nil {
		return -1, false
	}
	return int64(n), true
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
