// Package cel judges a JSON body by expressions of the Common Expression Language.
package cel

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	"cel.dev/cel-go/cel"

	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/setting"
)

// Rules are a module's expressions. Inline them in its settings.
type Rules struct {
	Forbidden string `yaml:"fail_if_body_json_matches_cel,omitempty"`
	Required  string `yaml:"fail_if_body_json_not_matches_cel,omitempty"`

	forbidden, required cel.Program
	mistake             error // in an expression, where that has not disabled the module
}

var descFailed = &probe.Desc{Name: "probe_failed_due_to_cel", Help: "1 if a CEL expression failed the probe."}

var environment = sync.OnceValues(func() (*cel.Env, error) { return cel.NewEnv(cel.Variable("body", cel.DynType)) })

// Verify compiles the expressions. A mistake in one disables the module.
func (u *Rules) Verify(b setting.Block) {
	load := func(key, expression string) cel.Program {
		if expression == "" {
			return nil
		}
		program, err := compile(expression)
		if err != nil {
			u.mistake = probe.Failf(probe.Local, "%s is not a valid condition: %v", key, err)
			b.Disablef(key, "%v", u.mistake)
		}
		return program
	}
	u.forbidden = load("fail_if_body_json_matches_cel", u.Forbidden)
	u.required = load("fail_if_body_json_not_matches_cel", u.Required)
}

func compile(expression string) (cel.Program, error) {
	env, err := environment()
	if err != nil {
		return nil, err
	}
	tree, issues := env.Compile(expression)
	if mistakes := issues.Errors(); len(mistakes) > 0 {
		return nil, errors.New(mistakes[0].Message)
	}
	if kind := tree.OutputType(); !kind.IsAssignableType(cel.BoolType) {
		return nil, fmt.Errorf("it gives %v, and not true or false", kind)
	}
	return env.Program(tree, cel.InterruptCheckFrequency(100))
}

// Any reports whether there is an expression, and so a need for the body.
func (u *Rules) Any() bool { return u.Forbidden != "" || u.Required != "" }

// A verdict is an error of Judge.
type verdict struct{ error }

func (v verdict) Unwrap() error { return v.error }

// Report adds probe_failed_due_to_cel for a probe that ended with err, if there is an expression.
func (u *Rules) Report(r *probe.Report, err error) {
	if u.Any() {
		_, failed := errors.AsType[verdict](err)
		r.Add(descFailed, probe.OneIf(failed))
	}
}

// Judge returns nil if the body passes. An expression may compute until ctx ends, so if there is any, call it off the loop.
func (u *Rules) Judge(ctx context.Context, body []byte) error {
	if !u.Any() || u.mistake != nil {
		return u.mistake
	}
	if err := u.judge(ctx, body); err != nil {
		return verdict{err}
	}
	return nil
}

func (u *Rules) judge(ctx context.Context, body []byte) error {
	var document any
	if err := json.Unmarshal(body, &document); err != nil {
		return probe.Failf(probe.Parse, "the body is not JSON: %w", err)
	}
	if holds, err := evaluate(ctx, u.forbidden, u.Forbidden, document); err != nil {
		return err
	} else if holds {
		return probe.Failf(probe.Rejected, "the body meets %#q", u.Forbidden)
	}
	holds, err := evaluate(ctx, u.required, u.Required, document)
	if err == nil && u.required != nil && !holds {
		return probe.Failf(probe.Mismatch, "the body does not meet %#q", u.Required)
	}
	return err
}

func evaluate(ctx context.Context, program cel.Program, expression string, document any) (bool, error) {
	if program == nil {
		return false, nil
	}
	value, _, err := program.ContextEval(ctx, map[string]any{"body": document})
	switch {
	case err != nil && ctx.Err() != nil:
		return false, probe.During("evaluating "+expression, ctx.Err())
	case err != nil:
		return false, probe.Failf(probe.Mismatch, "%#q does not fit the body: %w", expression, err)
	}
	holds, ok := value.Value().(bool)
	if !ok {
		return false, probe.Failf(probe.Mismatch, "%#q gives %s, and not true or false", expression, value.Type().TypeName())
	}
	return holds, nil
}

// Metrics are those that an expression adds.
var Metrics = []*probe.Desc{descFailed}
