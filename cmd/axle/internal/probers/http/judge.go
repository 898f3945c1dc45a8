package http

import (
	"cmp"
	"context"
	"net/http"
	"regexp"
	"slices"

	"github.com/axle/axle/cmd/axle/internal/probe"
)

// maxCostOnLoop is how many steps, each of some nanoseconds, the checks of a response may take on the loop.
const maxCostOnLoop = 100_000

var inspections = &probe.Lane{Name: "checks of responses", Limit: 64}

// judge applies the module's rules to the final response, given how reading it ended. The first that fails gives the
// reason.
func (x *exchange) judge(readErr error) error {
	p, a := x.prober, x.answer
	switch {
	case a.verdict != nil:
		return a.verdict
	case p.cost(a) <= maxCostOnLoop && !p.settings.CEL.Any():
		return p.inspect(context.Background(), &x.Report, a, readErr)
	}
	return x.OffLoop(inspections, func(ctx context.Context, report *probe.Report) error { return p.inspect(ctx, report, a, readErr) })
}

// judgesBody reports whether a rule needs the body.
func (h *Settings) judgesBody() bool {
	return len(h.FailIfBodyMatches)+len(h.FailIfBodyNotMatches) > 0 || h.CEL.Any()
}

// cost is the most steps that inspect takes.
func (p *prober) cost(a answer) int64 {
	size, steps := len(a.body), p.settings.patternCost
	for _, rule := range slices.Concat(p.settings.FailIfHeaderMatches, p.settings.FailIfHeaderNotMatches) {
		for _, value := range a.response.Header.Values(rule.Header) {
			size += len(value)
		}
	}
	if p.reader != nil {
		steps += p.reader.Cost
	}
	return int64(size) * int64(steps)
}

// inspect applies the rules that come after the status. It runs on the loop or off it, by its cost.
func (p *prober) inspect(ctx context.Context, report *probe.Report, a answer, readErr error) error {
	s := p.settings
	if err := cmp.Or(s.judgeHeaders(ctx, report, a.response.Header), readErr); err != nil {
		return err
	}
	if err := s.judgeBody(ctx, report, a.body); err != nil {
		return err
	}
	if err := s.CEL.Judge(ctx, a.body); err != nil {
		return err
	}
	switch r := a.response; {
	case len(s.ValidVersions) > 0 && !slices.Contains(s.ValidVersions, r.Proto):
		return probe.Failf(probe.Status, "%s is not among valid_http_versions", r.Proto)
	case s.FailIfSSL && r.TLS != nil:
		return probe.Failf(probe.TLS, "the response came over TLS, and fail_if_ssl is set")
	case s.FailIfNotSSL && r.TLS == nil:
		return probe.Failf(probe.TLS, "the response did not come over TLS, and fail_if_not_ssl is set")
	case p.reader != nil:
		return p.reader.Read(ctx, report, a.body)
	}
	return nil
}

func (h *Settings) judgeStatus(a *answer) error {
	code, valid := a.response.StatusCode, h.ValidStatusCodes
	switch {
	case slices.Contains(valid, code), len(valid) == 0 && code/100 == 2:
		return nil
	case a.isRedirect() && h.Client.FollowRedirects:
		return probe.Failf(probe.Limit, "more than %d redirects", maxRedirects)
	case len(valid) == 0:
		return probe.Failf(probe.ReasonOfStatus(code), "status %d, where 2xx was expected", code)
	}
	return probe.Failf(probe.ReasonOfStatus(code), "status %d, where one of %v was expected", code, valid)
}

func (h *Settings) judgeHeaders(ctx context.Context, report *probe.Report, header http.Header) error {
	for i, rule := range slices.Concat(h.FailIfHeaderMatches, h.FailIfHeaderNotMatches) {
		var texts [][]byte
		for _, value := range header.Values(rule.Header) {
			texts = append(texts, []byte(value))
		}
		if texts == nil && rule.AllowMissing {
			continue
		}
		if texts == nil {
			report.SetFailedRegex(true)
			return probe.Failf(probe.Mismatch, "header %s is missing", rule.Header)
		}
		if err := h.judgeBy(ctx, report, rule.Pattern, i < len(h.FailIfHeaderMatches), "header "+rule.Header, texts...); err != nil {
			return err
		}
	}
	return nil
}

func (h *Settings) judgeBody(ctx context.Context, report *probe.Report, body []byte) error {
	for i, pattern := range slices.Concat(h.FailIfBodyMatches, h.FailIfBodyNotMatches) {
		if err := h.judgeBy(ctx, report, pattern, i < len(h.FailIfBodyMatches), "the body", body); err != nil {
			return err
		}
	}
	return nil
}

// judgeBy applies a pattern that one of the texts must match or, if it is forbidden, none may.
func (h *Settings) judgeBy(ctx context.Context, report *probe.Report, pattern *regexp.Regexp, forbidden bool, what string, texts ...[]byte) error {
	found := false
	for i := 0; i < len(texts) && !found; i++ {
		var err error
		found, err = match(ctx, pattern, h.patternCost, texts[i])
		if err != nil {
			return probe.During("trying a pattern on "+what, err)
		}
	}
	if found != forbidden {
		return nil
	}
	report.SetFailedRegex(true)
	if forbidden {
		return probe.Failf(probe.Rejected, "%s matches %#q", what, pattern)
	}
	return probe.Failf(probe.Mismatch, "%s does not match %#q", what, pattern)
}
