package config

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestExamplesInTheManualLoad(t *testing.T) {
	for _, name := range []string{"configuration.md", "probers.md", "sensors.md", "snmp.md", "targets.md"} {
		t.Run(name, func(t *testing.T) { loadExamples(t, "../../../../docs/poller/"+name) })
	}
}

func loadExamples(t *testing.T, path string) {
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	examples := regexp.MustCompile("(?s)```yaml(.*?)```").FindAllSubmatch(page, -1)
	if len(examples) == 0 {
		t.Fatal("the page has no example")
	}
	for _, example := range examples {
		for _, w := range parse(t, string(example[1])).Warnings {
			if !strings.HasSuffix(w.Message, "probes that need it will be skipped") { // of files and variables that are not here
				t.Error(w)
			}
		}
	}
}
