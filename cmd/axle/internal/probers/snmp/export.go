package snmp

import (
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/setting"
)

const (
	defaultModule = "if_mib"

	// maxScopeLength bounds a context's name and its engine's ID, for which the RFCs allow 32 bytes.
	maxScopeLength = 255
)

// Export implements probe.Exporter, for the parameters of snmp_exporter's /snmp.
func (s *settings) Export(query url.Values) (probe.Module, error) {
	for _, name := range [...]string{"auth", "snmp_context", "snmp_engineid"} {
		if len(query[name]) > 1 {
			return probe.Module{}, fmt.Errorf("the %s parameter is there more than once", name)
		}
		if len(query.Get(name)) > maxScopeLength {
			return probe.Module{}, fmt.Errorf("the %s parameter is longer than %d bytes", name, maxScopeLength)
		}
	}
	asked := &settings{library: s.library, exported: true, context: query.Get("snmp_context"), Family: probe.Family{Preferred: "ip4", Fallback: true}}
	asked.Auth.name = cmp.Or(query.Get("auth"), defaultAuth)
	var err error
	asked.auth, err = s.library.auth(asked.Auth.name)
	if err != nil {
		return probe.Module{}, err
	}
	asked.contextEngineID, err = hex.DecodeString(query.Get("snmp_engineid"))
	if err != nil && asked.auth.Version == 3 {
		return probe.Module{}, errors.New("the snmp_engineid parameter must be pairs of hexadecimal digits, without 0x")
	}
	lists := query["module"]
	if lists == nil {
		lists = []string{defaultModule}
	}
	for name := range strings.FieldsFuncSeq(strings.Join(lists, ","), func(r rune) bool { return r == ',' }) {
		if err := asked.addModule(name); err != nil {
			return probe.Module{}, err
		}
	}
	for _, m := range asked.modules {
		asked.Modules = append(asked.Modules, m.labels[0].Value)
	}
	return probe.Module{Name: strings.Join(asked.Modules, ",") + "@" + asked.Auth.name, Kind: asked}, nil
}

// Redacted implements probe.Exporter. It gives modules by name alone, since they may take megabytes.
func (s *settings) Redacted() []byte {
	l := s.library
	if len(l.options.Files) == 0 {
		return nil
	}
	return setting.Redacted(&struct {
		Auths   map[string]*auth `yaml:"auths"`
		Modules []string         `yaml:"modules,flow"`
	}{l.auths, slices.Sorted(maps.Keys(l.modules))})
}
