package discovery

import (
	"bytes"
	"encoding/json"
	"iter"
	"regexp"
	"slices"

	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/setting"
)

// pieceSize is about how much of a file is parsed at once. The parser's tree takes fifty times the memory of its text.
const pieceSize = 64 << 10

const filepathLabel = "__meta_filepath"

// groupList is a file in Prometheus's file_sd format, and is read as leniently as Prometheus reads it.
type groupList []writtenGroup

func (groupList) LooseJSON() {}

type writtenGroup struct {
	Targets setting.Addresses `yaml:"targets"`
	Labels  map[string]string `yaml:"labels"`

	labelsLine int
	group      *Group // in place of Labels, once they are shared
}

func (g *writtenGroup) Verify(b setting.Block) { g.labelsLine = b.Line("labels") }

// shareLabels replaces each map of labels, which takes ten times the memory of its text, with a Group that equal maps share.
func (groups groupList) shareLabels(known recent[string, *Group]) groupList {
	for i, written := range groups {
		group := groupOf(written.Labels)
		key := labelsKey(group.Labels)
		if known[key] == nil {
			known.put(key, group)
		}
		groups[i].Labels, groups[i].group = nil, known[key]
	}
	return groups
}

// parseTargetFile returns the targets of a file, after the check's rules.
func parseTargetFile(c *Check, l *Loading, path string, text []byte) []Target {
	groups, ok := decodeInPieces(l.Report, path, text)
	if !ok {
		if empty := setting.Decode(l.Report, path, text, &groups, "a target file"); empty {
			l.Report.Warnf(path, 0, "the file is empty, so it gives no targets")
		}
		groups.shareLabels(recent[string, *Group]{})
	}
	list := newLocalList(c, l, path, probe.Label{Name: filepathLabel, Value: path})
	count := 0
	for _, g := range groups {
		count += len(g.Targets)
	}
	l.expect(count)
	list.targets = make([]Target, 0, min(count, MaxTargets))
	for _, g := range groups {
		list.add(g.Targets, g.group, g.labelsLine)
	}
	return list.targets
}

// decodeInPieces decodes a large file some groups at a time. It reports false if the file is
// small, or if a piece makes no sense alone: it may have a mistake, or use another's anchor.
func decodeInPieces(r *setting.Report, path string, text []byte) (groups groupList, ok bool) {
	text = bytes.TrimPrefix(text, []byte("\uFEFF"))
	if len(text) < 2*pieceSize {
		return nil, false
	}
	var warnings setting.Problems
	linesBefore, counted, known := 0, 0, recent[string, *Group]{}
	for offset, piece := range piecesOf(text) {
		linesBefore, counted = linesBefore+bytes.Count(text[counted:offset], []byte("\n")), offset
		var report setting.Report
		var some groupList
		setting.Decode(&report, path, piece, &some, "a target file")
		if report.Errors() != nil {
			return nil, false
		}
		for _, w := range report.Warnings() {
			w.Line += linesBefore
			warnings = append(warnings, w)
		}
		groups = append(groups, some.movedDown(linesBefore).shareLabels(known)...)
	}
	for _, w := range warnings {
		r.Warnf(path, w.Line, "%s", w.Message)
	}
	return groups, groups != nil
}

func (groups groupList) movedDown(lines int) groupList {
	for i, g := range groups {
		groups[i].labelsLine += lines
		for j := range g.Targets {
			g.Targets[j].Line += lines
		}
	}
	return groups
}

// piecesOf yields shorter lists that together are the list in text, each with its offset. It yields nothing if it finds no list.
func piecesOf(text []byte) iter.Seq2[int, []byte] {
	if bytes.HasPrefix(bytes.TrimSpace(text), []byte("[")) && json.Valid(text) {
		return jsonPieces(text)
	}
	return yamlPieces(text)
}

// jsonPieces takes a valid JSON list.
func jsonPieces(text []byte) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		d := json.NewDecoder(bytes.NewReader(text))
		_, err := d.Token()
		var item json.RawMessage
		for err == nil && d.More() {
			err = d.Decode(&item)
			start := int(d.InputOffset()) - len(item)
			end := start + len(item)
			for err == nil && end-start < pieceSize && d.More() {
				err = d.Decode(&item)
				end = int(d.InputOffset())
			}
			if !yield(start, slices.Concat([]byte("["), text[start:end], []byte("]"))) {
				return
			}
		}
	}
}

// firstItem matches the beginning of a YAML list, up to the dash of its first item.
var firstItem = regexp.MustCompile(`^(?:(?:---)?[ \t]*(?:#.*)?\r?\n)*( *-)\s`)

// yamlPieces cuts before a dash that is indented as the first item's is. A cut inside
// quotes or brackets leaves a piece that is not valid.
func yamlPieces(text []byte) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		first := firstItem.FindSubmatch(text)
		if first == nil {
			return
		}
		if rest := text[len(first[0]):]; bytes.Contains(rest, []byte("\n---")) || bytes.Contains(rest, []byte("\n...")) {
			return // it may hold a second document
		}
		item := slices.Concat([]byte("\n"), first[1], []byte(" "))
		for start := 0; start < len(text); {
			end := min(start+pieceSize, len(text))
			if next := bytes.Index(text[end:], item); next >= 0 {
				end += next + 1
			} else {
				end = len(text)
			}
			if !yield(start, text[start:end]) {
				return
			}
			start = end
		}
	}
}
