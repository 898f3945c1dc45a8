package probe

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Label is a name and a value in valid UTF-8.
type Label struct {
	Name  string `yaml:"name"`
	Value string `yaml:"value"`
}

// CheckLabels are added to every sample of a check.
var CheckLabels = []string{"check", "target"}

// TLSLabels are those of the samples that Report.AddTLS adds.
var TLSLabels = []string{"version", "cipher", "fingerprint_sha256", "subject", "issuer", "subjectalternative", "serialnumber"}

// ValidName matches the name of a metric or of a label.
var ValidName = regexp.MustCompile(`^[a-zA-Z_][a-zA-Z0-9_]*$`)

// Labels returns labels from their names and values in turn, which must be in the order of the names.
func Labels(pairs ...string) []Label {
	labels := make([]Label, len(pairs)/2)
	for i := range labels {
		labels[i] = Label{Name: pairs[2*i], Value: pairs[2*i+1]}
	}
	return labels
}

// LabelNameFault says what is wrong with the name of a label, if anything is.
func LabelNameFault(name string) string {
	switch {
	case !ValidName.MatchString(name):
		return "must be made of letters, digits and underscores, and not begin with a digit"
	case strings.HasPrefix(name, "__"):
		return "begins with two underscores, which Prometheus keeps for itself"
	}
	return ""
}

// SortedLabels leaves out empty values, which to Prometheus are no label.
func SortedLabels(values map[string]string) []Label {
	var labels []Label
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if value := values[name]; value != "" {
			labels = append(labels, Label{Name: name, Value: strings.ToValidUTF8(value, "\uFFFD")})
		}
	}
	return labels
}
