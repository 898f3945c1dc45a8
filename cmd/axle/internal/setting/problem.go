package setting

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Problem is one error or warning, and where it stands.
type Problem struct {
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

// maxProblems bounds a list, which a generated file could otherwise fill with a million.
const maxProblems = 500

// Report collects the problems of a configuration and its target files.
type Report struct {
	errors, warnings problemList
}

// Errorf adds an error.
func (r *Report) Errorf(file string, line int, format string, args ...any) {
	r.errors.add(file, line, format, args)
}

// Warnf adds a warning.
func (r *Report) Warnf(file string, line int, format string, args ...any) {
	r.warnings.add(file, line, format, args)
}

// Errors returns the errors, or nil.
func (r *Report) Errors() Problems { return r.errors.sorted() }

// Warnings returns the warnings, or nil.
func (r *Report) Warnings() Problems { return r.warnings.sorted() }

type problemList struct {
	kept Problems
	over int // of those that there was no room for
}

func (l *problemList) add(file string, line int, format string, args []any) {
	if len(l.kept) == maxProblems {
		l.over++
		return
	}
	message := fmt.Sprintf(format, args...)
	// A block behind an anchor is read once for each alias.
	same := func(p Problem) bool { return p.Line == line && p.File == file && p.Message == message }
	if !slices.ContainsFunc(l.kept, same) {
		l.kept = append(l.kept, Problem{File: file, Line: line, Message: message})
	}
}

func (l *problemList) sorted() Problems {
	rank := map[string]int{}
	for _, p := range l.kept {
		if _, ok := rank[p.File]; !ok {
			rank[p.File] = len(rank)
		}
	}
	slices.SortStableFunc(l.kept, func(a, b Problem) int {
		return cmp.Or(rank[a.File]-rank[b.File], a.Line-b.Line)
	})
	if l.over > 0 {
		last := l.kept[len(l.kept)-1]
		return append(l.kept, Problem{File: last.File, Message: fmt.Sprintf("and %d more", l.over)})
	}
	return l.kept
}
