package sensor

import (
	"bytes"
	"encoding/json"
	"regexp"
)

var (
	jsonEscape = regexp.MustCompile(`^\\(?:["\\/bfnrt]|u[[:xdigit:]]{4})`)
	numberLike = regexp.MustCompile(`(?i)^[-+]?(?:nan|inf|infinity|[\d.][-+.\w]*)$`)
)

// mend makes the odd fields of a document valid, and leaves its structure as it is.
// NaN, Infinity and numbers that JSON cannot spell become null.
func mend(body []byte) []byte {
	mended := make([]byte, 0, len(body))
	for len(body) > 0 {
		n := bytes.IndexAny(body, "\"{}[],: \t\r\n")
		if n < 0 {
			return append(mended, body...)
		}
		word := body[:n]
		if n > 0 && !json.Valid(word) && numberLike.Match(word) {
			word = []byte("null")
		}
		delimiter := body[n]
		mended, body = append(append(mended, word...), delimiter), body[n+1:]
		if delimiter == '"' {
			mended, body = mendString(mended, body)
		}
	}
	return mended
}

// mendString copies up to the closing quote. A control character becomes a space, and a stray backslash stands for itself.
func mendString(mended, body []byte) (_, rest []byte) {
	for i := 0; i < len(body); i++ {
		switch c := body[i]; {
		case c == '"':
			return append(mended, c), body[i+1:]
		case c != '\\':
			mended = append(mended, max(c, ' '))
		case jsonEscape.Match(body[i:min(i+len(`\u0000`), len(body))]):
			mended = append(mended, c, body[i+1])
			i++
		default:
			mended = append(mended, c, c)
		}
	}
	return mended, nil
}
