package dns

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/miekg/dns"

	"github.com/axle/axle/cmd/axle/internal/probe"
)

const useTCP = "set transport_protocol: tcp to get all of it"

// rules are patterns for the records of one section, each written as a line of a zone file.
type rules struct {
	Forbidden []*regexp.Regexp `yaml:"fail_if_matches_regexp,omitempty"`
	// As in blackbox_exporter, whatever the key's name suggests, every record must match these.
	AllMatch []*regexp.Regexp `yaml:"fail_if_all_match_regexp,omitempty"`
	Required []*regexp.Regexp `yaml:"fail_if_not_matches_regexp,omitempty"`
	Wanted   []*regexp.Regexp `yaml:"fail_if_none_matches_regexp,omitempty"` // one record must match one
}

// judge records the answer, and applies the module's rules to it. A truncated answer is not fetched
// again, since the probe is of one transport. It passes only the rules that its missing records cannot break.
func (s *settings) judge(r *probe.Report, m *dns.Msg) error {
	r.Note("answer: " + codeName(m.Rcode))
	if m.Truncated {
		r.Note("the answer is truncated")
	}
	var err error
	if !slices.ContainsFunc(s.ValidCodes, func(name string) bool { return dns.StringToRcode[name] == m.Rcode }) {
		err = probe.Failf(probe.Status, "the answer's code is %s, where %s was expected", codeName(m.Rcode), strings.Join(s.ValidCodes, " or "))
	}
	for _, section := range []struct {
		name    string
		rules   *rules
		records []dns.RR
	}{{"answer", &s.Answer, m.Answer}, {"authority", &s.Authority, m.Ns}, {"additional", &s.Additional, m.Extra}} {
		lines := make([]string, len(section.records))
		for i, record := range section.records {
			lines[i] = record.String()
			r.Received([]byte(strings.ReplaceAll(lines[i], "\t", " ")))
		}
		if err == nil {
			err = section.rules.judge(section.name, lines)
		}
	}
	switch {
	case !m.Truncated:
	case err != nil && probe.ReasonOf(err) == probe.Mismatch:
		return probe.Failf(probe.Limit, "%v, but the answer is truncated; %s", err, useTCP)
	case err == nil && (s.Answer.needAll() || s.Authority.needAll() || s.Additional.needAll()):
		return probe.Failf(probe.Limit, "the answer is truncated, and the rules are about every record; %s", useTCP)
	}
	return err
}

// needAll reports whether a record that was left out could break a rule.
func (u *rules) needAll() bool { return len(u.Forbidden)+len(u.AllMatch)+len(u.Required) > 0 }

func (u *rules) judge(section string, records []string) error {
	for _, pattern := range u.Forbidden {
		if slices.ContainsFunc(records, pattern.MatchString) {
			return probe.Failf(probe.Rejected, "a record in the %s section matches %#q", section, pattern)
		}
	}
	if len(records) == 0 && len(u.Required)+len(u.Wanted) > 0 {
		return probe.Failf(probe.Mismatch, "the %s section is empty", section)
	}
	for _, pattern := range slices.Concat(u.Required, u.AllMatch) {
		if slices.ContainsFunc(records, func(record string) bool { return !pattern.MatchString(record) }) {
			return probe.Failf(probe.Mismatch, "a record in the %s section does not match %#q", section, pattern)
		}
	}
	found := func(pattern *regexp.Regexp) bool { return slices.ContainsFunc(records, pattern.MatchString) }
	if len(u.Wanted) > 0 && !slices.ContainsFunc(u.Wanted, found) {
		return probe.Failf(probe.Mismatch, "no record in the %s section matches any of %#q", section, u.Wanted)
	}
	return nil
}

func codeName(code int) string {
	if name, ok := dns.RcodeToString[code]; ok {
		return name
	}
	return strconv.Itoa(code)
}
