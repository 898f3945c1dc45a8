package config

import (
	"strconv"
	"strings"
)

// Problem is one error or warning, and where it stands.
type Problem struct {
	_ [0]func()

	File    string
	Line    int // 0: the file as a whole
	Message string
}

// String returns "file:line: message".
func (p Problem) String() string {
	if p.Line == 0 {
		return p.File + ": " + p.Message
	}
	return p.File + ":" + strconv.Itoa(p.Line) + ": " + p.Message
}

// Problems lists errors or warnings, those of one file in the order of their lines.
type Problems []Problem

// Error returns one problem a line.
func (ps Problems) Error() string {
	lines := make([]string, len(ps))
	for i, p := range ps {
		lines[i] = p.String()
	}
	return strings.Join(lines, "\n")
}
