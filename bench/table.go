package main

import (
	"fmt"
	"slices"
	"strings"
)

const targetColumn = 5

// ratioTables writes a Markdown table for each section that has results. The targets are for whoever tunes, and not for the manual.
func ratioTables(measured results, withTargets bool) string {
	var b strings.Builder
	for i, section := range sections {
		var lines [][]string
		for _, r := range rows {
			if got, ok := measured[r.id]; ok && r.section() == i && r.series == "" {
				lines = append(lines, ratioLines(r, got)...)
			}
		}
		if !withTargets {
			for _, line := range lines {
				line[targetColumn] = ""
			}
		}
		writeTable(&b, section.title, []string{"Work", "axle", "Peer", "Peer's cost", "Ratio (quartiles)", "Target"}, lines)
	}
	return b.String()
}

// ratioLines gives a line for each peer. Only the first names the work.
func ratioLines(r row, got result) [][]string {
	ours := got.Sides[ourName]
	var lines [][]string
	for _, p := range r.peers {
		theirs, ok := got.Sides[p.name]
		if !ok {
			continue
		}
		ratio, target := "", ""
		if q := theirs.Ratio; q != nil {
			ratio = fmt.Sprintf("**%s×** (%s to %s)", figure(q.Median), figure(q.Lower), figure(q.Upper))
			if p.target > 0 {
				target = verdict(fmt.Sprintf("%g×", p.target), q.Median >= p.target)
			}
		}
		lines = append(lines, []string{"", "", p.name, cell(r, theirs), ratio, target})
	}
	if len(lines) == 0 {
		lines = append(lines, make([]string, targetColumn+1))
	}
	first := lines[0]
	first[0], first[1] = r.work, cell(r, ours)
	if r.limit > 0 && ours.Skipped == "" {
		first[targetColumn] = strings.TrimPrefix(first[targetColumn]+"; "+verdict(r.format(r.limit)+" or less", ours.Cost <= r.limit), "; ")
	}
	return lines
}

func verdict(target string, met bool) string {
	if met {
		return target + ": met"
	}
	return target + ": **missed**"
}

func cell(r row, o outcome) string {
	if o.Skipped != "" {
		return "not run: " + strings.NewReplacer("|", `\|`, "\n", " ").Replace(o.Skipped)
	}
	var details []string
	if o.Rate > 0 {
		details = append(details, scaled(o.Rate, 1000, "/s", "k/s", "M/s"))
	}
	if o.P99 > 0 {
		details = append(details, "p99 "+asDuration(float64(o.P99)))
	}
	if o.Note != "" {
		details = append(details, o.Note)
	}
	if len(details) == 0 {
		return r.format(o.Cost)
	}
	return r.format(o.Cost) + " (" + strings.Join(details, ", ") + ")"
}

// growthTables writes a Markdown table for each series that has results, with a
// column for each side.
func growthTables(measured results) string {
	var titles []string
	points := map[string][]row{}
	for _, r := range rows {
		if _, ok := measured[r.id]; ok && r.series != "" {
			if points[r.series] == nil {
				titles = append(titles, r.series)
			}
			points[r.series] = append(points[r.series], r)
		}
	}
	var b strings.Builder
	for _, title := range titles {
		header := []string{""}
		for _, r := range points[title] {
			for _, p := range r.sides() {
				if !slices.Contains(header, p.name) {
					header = append(header, p.name)
				}
			}
		}
		var lines [][]string
		for _, r := range points[title] {
			line := make([]string, len(header))
			line[0] = r.work
			for i, name := range header {
				if o, ok := measured[r.id].Sides[name]; ok {
					line[i] = cell(r, o)
				}
			}
			lines = append(lines, line)
		}
		writeTable(&b, title, header, lines)
	}
	return b.String()
}

// writeTable leaves out the columns that are empty, and a table with no lines.
func writeTable(b *strings.Builder, title string, header []string, lines [][]string) {
	if len(lines) == 0 {
		return
	}
	used := make([]bool, len(header))
	for _, line := range lines {
		for i, text := range line {
			used[i] = used[i] || text != ""
		}
	}
	fmt.Fprintf(b, "\n### %s\n\n", title)
	for _, line := range append([][]string{header, slices.Repeat([]string{"---"}, len(header))}, lines...) {
		for i, text := range line {
			if used[i] {
				b.WriteString("| " + text + " ")
			}
		}
		b.WriteString("|\n")
	}
}
