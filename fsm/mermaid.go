package fsm

import (
	"fmt"
	"strings"
	"unicode"
)

// Mermaid draws the class as a Mermaid state diagram, or returns what is wrong with the class. Signals that share an
// arrow share its label, and those that a state ignores are listed inside the state. Any goroutine may call it.
func (c *Class[T]) Mermaid() (string, error) {
	t, err := c.checked()
	if err != nil {
		return "", err
	}
	lines := []string{"stateDiagram-v2"}
	for i, state := range t.states {
		lines = append(lines, fmt.Sprintf(`state "%s" as s%d`, escapeMermaid(state.name), i))
	}
	lines = append(lines, "[*] --> s0")
	for i := range t.states {
		lines = append(lines, t.states[i].mermaid(i)...)
	}
	return strings.Join(lines, "\n    ") + "\n", nil
}

// mermaid returns the lines for the transitions out of the state with the given index.
func (r *stateRow) mermaid(index int) []string {
	var lines []string
	lineOf := make(map[string]int)
	for _, c := range r.cells {
		start := fmt.Sprintf("s%d --> s%d : ", index, c.next)
		if int(c.next) == index && c.action == nil {
			start = fmt.Sprintf("s%d : ignores ", index)
		}
		name := escapeMermaid(c.signal.name)
		if i, begun := lineOf[start]; begun {
			lines[i] += ", " + name
			continue
		}
		lineOf[start] = len(lines)
		lines = append(lines, start+name)
	}
	return lines
}

// escapeMermaid writes as an entity code whatever Mermaid might read as syntax or markup.
func escapeMermaid(name string) string {
	var b strings.Builder
	for _, r := range name {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || r == ' ' {
			b.WriteRune(r)
		} else {
			fmt.Fprintf(&b, "#%d;", r)
		}
	}
	return b.String()
}
