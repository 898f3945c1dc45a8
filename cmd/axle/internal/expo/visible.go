package expo

import (
	"strconv"
	"strings"
	"unicode"
)

// Visible returns text for people to read. Whatever could move a terminal's
// cursor or turn the direction of writing is spelled out, as \x1b or \u202e.
func Visible(text string) string {
	var b strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return b.String()
}
