package probe

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// SpellControls returns text for a label. Control characters, and those that turn the direction of
// writing, are spelled out, as \x1b or \u202e. Joiners and the like stay, since some scripts need them.
func SpellControls(text string) string {
	if !strings.ContainsFunc(text, isControl) {
		return text
	}
	var spelled strings.Builder
	for _, r := range text {
		if isControl(r) {
			spelled.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		} else {
			spelled.WriteRune(r)
		}
	}
	return spelled.String()
}

func isControl(r rune) bool {
	return unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// spellLabels applies SpellControls to the values of labels, which it does not change.
func spellLabels(labels []Label) []Label {
	for i, l := range labels {
		if spelled := SpellControls(l.Value); spelled != l.Value {
			labels = slices.Clone(labels)
			labels[i].Value = spelled
		}
	}
	return labels
}
