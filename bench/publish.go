package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
)

const (
	pagePath    = "../docs/performance.md"
	chartPath   = "../docs/performance.svg"
	resultsPath = "results.json" // the figures that the page and the chart show
)

// publish merges fresh into the kept results, and rewrites the page's generated
// parts and the chart.
func publish(fresh results) error {
	all, err := keptResults()
	if err != nil {
		return err
	}
	all.merge(fresh)
	old, err := os.ReadFile(pagePath)
	if err != nil {
		return err
	}
	page, err := fillPage(string(old), all)
	if err != nil {
		return err
	}
	encoded, err := json.MarshalIndent(all, "", "\t")
	if err != nil {
		return err
	}
	return errors.Join(
		os.WriteFile(resultsPath, append(encoded, '\n'), 0o644),
		os.WriteFile(pagePath, []byte(page), 0o644),
		os.WriteFile(chartPath, []byte(chart(all)), 0o644),
	)
}

func keptResults() (results, error) {
	kept := results{}
	data, err := os.ReadFile(resultsPath)
	if errors.Is(err, fs.ErrNotExist) {
		return kept, nil
	}
	if err == nil {
		err = json.Unmarshal(data, &kept)
	}
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", resultsPath, err)
	}
	return kept, nil
}

// merge takes in fresh, and drops the results of rows that no longer exist.
func (all results) merge(fresh results) {
	maps.Copy(all, fresh)
	maps.DeleteFunc(all, func(id string, _ result) bool {
		_, exists := findRow(id)
		return !exists
	})
}

// fillPage replaces what stands between each "<!-- name -->" and "<!-- /name -->".
func fillPage(page string, all results) (string, error) {
	machines := map[string]bool{}
	for _, got := range all {
		machines[got.Machine] = true
	}
	for _, part := range []struct{ name, text string }{
		{"hardware", "\nMeasured on: " + strings.Join(slices.Sorted(maps.Keys(machines)), "; and on ") + ".\n"},
		{"ratios", ratioTables(all, false)},
		{"growth", growthTables(all)},
	} {
		open, end := "<!-- "+part.name+" -->\n", "\n<!-- /"+part.name+" -->"
		before, rest, _ := strings.Cut(page, open)
		_, after, found := strings.Cut(rest, end)
		if !found {
			return "", fmt.Errorf("%s lacks %q or %q", pagePath, open, end)
		}
		page = before + open + part.text + end + after
	}
	return page, nil
}
