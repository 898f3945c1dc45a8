package discovery

import (
	"slices"
	"strings"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/relabel"

	"github.com/axle/axle/cmd/axle/internal/setting"
)

// A Rule is an item of relabel_configs. Prometheus's own code verifies and applies it.
type Rule struct {
	SourceLabels []string `yaml:"source_labels,flow,omitempty"`
	Separator    string   `yaml:"separator"`
	Regex        string   `yaml:"regex"`
	Modulus      uint64   `yaml:"modulus,omitempty"`
	TargetLabel  string   `yaml:"target_label,omitempty"`
	Replacement  string   `yaml:"replacement"`
	Action       string   `yaml:"action"`

	config relabel.Config
}

var actions = []string{
	"drop", "dropequal", "hashmod", "keep", "keepequal", "labeldrop", "labelkeep", "labelmap", "lowercase", "replace", "uppercase",
}

// SetDefaults implements setting.Defaulter.
func (r *Rule) SetDefaults() {
	d := relabel.DefaultRelabelConfig
	r.Separator, r.Regex, r.Replacement, r.Action = d.Separator, d.Regex.String(), d.Replacement, string(d.Action)
}

// Verify implements setting.Verifier.
func (r *Rule) Verify(b setting.Block) {
	// To Prometheus a key without a value is empty text, and not the default.
	texts := map[string]*string{"separator": &r.Separator, "regex": &r.Regex, "replacement": &r.Replacement}
	for _, key := range b.Keys() {
		if text := texts[key]; text != nil && !b.Has(key) {
			*text = ""
		}
	}
	c := relabel.DefaultRelabelConfig
	c.Separator, c.Modulus, c.TargetLabel, c.Replacement = r.Separator, r.Modulus, r.TargetLabel, r.Replacement
	for _, name := range r.SourceLabels {
		c.SourceLabels = append(c.SourceLabels, model.LabelName(name))
	}
	var err error
	if r.Regex != c.Regex.String() {
		c.Regex, err = relabel.NewRegexp(r.Regex)
	}
	if err != nil {
		b.Errorf("regex", "regex: %v", err)
	}
	c.Action = relabel.Action(strings.ToLower(r.Action))
	if !slices.Contains(actions, string(c.Action)) {
		b.Errorf("action", "unknown action %q%s", r.Action, setting.Suggest(r.Action, actions))
	}
	if err := c.Validate(model.LegacyValidation); err != nil && !b.Faulty() {
		b.Errorf("", "%v", err)
	}
	r.config = c
}
