package config

import (
	"maps"
	"slices"
	"strings"
)

// Label is a name and a value in valid UTF-8.
type Label struct {
	_ [0]func()

	Name  string `yaml:"name"`
	Value string `yaml:"value"`
}

// pollerLabels are added to every sample of a check.
var pollerLabels = []string{"check", "target"}

// labelNameFault says what is wrong with the name of a label, if anything is.
func labelNameFault(name string) string {
	switch {
	case !metricName.MatchString(name):
		return "must be made of letters, digits and underscores, and not begin with a digit"
	case strings.HasPrefix(name, "__"):
		return "begins with two underscores, which Prometheus keeps for itself"
	}
	return ""
}

// ownLabels returns the names that the samples of a check of m may have.
func (m *Module) ownLabels() []string {
	names := slices.Concat(pollerLabels, []string{"result", "reason", "step"})
	dialogue := m.Dialogue()
	if m.Request() != nil || m.Redfish != nil || dialogue != nil && dialogue.UsesTLS() {
		names = append(names, "version", "cipher", "fingerprint_sha256", "subject", "issuer", "subjectalternative", "serialnumber")
	}
	switch {
	case dialogue != nil:
		for _, step := range dialogue.Steps {
			for _, l := range step.Labels {
				names = append(names, l.Name)
			}
		}
	case m.Request() != nil:
		names = append(names, "phase")
	default:
		names = append(names, "device", "sensor")
	}
	if m.JSON != nil {
		for _, v := range m.JSON.Values {
			names = slices.AppendSeq(names, maps.Keys(v.Labels))
		}
	}
	return names
}

// sortedLabels leaves out empty values, which to Prometheus are no label.
func sortedLabels(values map[string]string) []Label {
	var labels []Label
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if value := values[name]; value != "" {
			labels = append(labels, Label{Name: name, Value: strings.ToValidUTF8(value, "\uFFFD")})
		}
	}
	return labels
}
