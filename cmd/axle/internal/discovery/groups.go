package discovery

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

var (
	errTooMany = fmt.Errorf("the answer has more than %d targets, which is the limit", MaxTargets)
	errNoList  = errors.New(`the answer is not a JSON list of groups, each with "targets" and perhaps "labels"`)
)

// readGroups reads an answer in Prometheus's http_sd format, one group at a time.
func readGroups(r io.Reader) ([]Target, error) {
	d := json.NewDecoder(r)
	d.DisallowUnknownFields() // or [{"error": "…"}] would end all polling
	var targets []Target
	first, err := d.Token()
	switch {
	case first == json.Delim('['):
		targets, err = readItems(d)
		if err != nil {
			return nil, err
		}
	case first != nil || err != nil: // null is how Go encodes an empty list
		return nil, answerError(err)
	}
	if _, err := d.Token(); err != io.EOF {
		return nil, answerError(err)
	}
	return targets, nil
}

// readItems reads the rest of a list, up to its closing bracket.
func readItems(d *json.Decoder) ([]Target, error) {
	var targets []Target
	groups := recent[string, *Group]{}
	for d.More() {
		var item *struct {
			Targets addressList
			Labels  json.RawMessage
		}
		if err := d.Decode(&item); err != nil || item == nil {
			return nil, answerError(err)
		}
		if len(targets)+len(item.Targets) > MaxTargets {
			return nil, errTooMany
		}
		group := groups[string(item.Labels)]
		if group == nil {
			var err error
			group, err = readLabels(item.Labels)
			if err != nil {
				return nil, answerError(err)
			}
			groups.put(string(item.Labels), group)
		}
		targets = slices.Grow(targets, len(item.Targets))
		for _, address := range item.Targets {
			targets = append(targets, Target{Address: strings.TrimSpace(address), Group: group})
		}
	}
	if _, err := d.Token(); err != nil {
		return nil, answerError(err)
	}
	return targets, nil
}

// answerError words a failure to read, or with nil a value of the wrong kind.
func answerError(err error) error {
	_, wrongKind := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case err == nil || wrongKind:
		return errNoList
	case errors.Is(err, errTooMany):
		return err
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("the answer ends before its list does")
	}
	return fmt.Errorf("cannot read the answer: %w", err)
}

type addressList []string

// UnmarshalJSON refuses a list that is far too long before it is given memory.
func (l *addressList) UnmarshalJSON(text []byte) error {
	commas := bytes.Count(text, []byte(","))
	if commas > 4*MaxTargets {
		return errTooMany
	}
	*l = make(addressList, 0, commas+1)
	return json.Unmarshal(text, (*[]string)(l))
}

func readLabels(text json.RawMessage) (*Group, error) {
	var labels map[string]string
	if text != nil {
		if err := json.Unmarshal(text, &labels); err != nil {
			return nil, err
		}
	}
	return groupOf(labels), nil
}
