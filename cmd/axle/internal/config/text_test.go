package config

import (
	"encoding/binary"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/axle/axle/cmd/axle/internal/probers"
	"github.com/axle/axle/cmd/axle/internal/setting"
)

const cleanConfig = `modules:
  mail:
    prober: tcp
    timeout: 5s
    tcp:
      tls: true
      query_response:
        - expect: '^\+OK café'
          send: QUIT
  queues:
    prober: json
    json:
      values:
        - {metric: depth, each: queues, value: n, labels: {queue: name}, map: {full: 9}, scale: 0.5}
checks:
  - module: mail
    targets: ['a:1']
    target_files: [t.json, t.yml]
    labels: {site: Zürich}
`

const (
	cleanJSON = "[\n  {\n    \"targets\": [\"b:1\", \"c:1\"],\n    \"labels\": {\"room\": \"é/😀\"}\n  }\n]\n"
	cleanYAML = "- targets:\n    - d:1\n  labels:\n    rack: 007\n"
)

func utf16Text(text string, bigEndian bool) string {
	var order binary.AppendByteOrder = binary.LittleEndian
	if bigEndian {
		order = binary.BigEndian
	}
	var out []byte
	for _, unit := range utf16.Encode([]rune("\uFEFF" + text)) {
		out = order.AppendUint16(out, unit)
	}
	return string(out)
}

func replacing(pairs ...string) func(string) string { return strings.NewReplacer(pairs...).Replace }

func loadVariant(t *testing.T, vary func(string) string) (string, error) {
	t.Helper()
	path := folder(t, "axle.yml", vary(cleanConfig), "t.json", vary(cleanJSON), "t.yml", vary(cleanYAML))
	t.Chdir(filepath.Dir(path))
	c, err := Load("axle.yml", probers.Table)
	if err != nil {
		return "", err
	}
	return string(c.Redacted()) + describe(c.Checks[0].Targets) + c.Warnings.Error(), nil
}

func TestOrdinaryVariantsReadLikeTheCleanFiles(t *testing.T) {
	want, err := loadVariant(t, replacing())
	if err != nil || !strings.HasSuffix(want, "c:1 room=é/😀 site=Zürich; d:1 rack=007 site=Zürich") {
		t.Fatalf("the clean files give %s, %v", want, err)
	}
	crlf := replacing("\n", "\r\n")
	onlyYAML := func(before, after string) func(string) string {
		return func(s string) string {
			if s == cleanJSON {
				return s
			}
			return before + s + after
		}
	}
	for name, vary := range map[string]func(string) string{
		"byte-order mark":  func(s string) string { return "\uFEFF" + s },
		"CRLF":             crlf,
		"CR":               replacing("\n", "\r"),
		"UTF-16LE":         func(s string) string { return utf16Text(crlf(s), false) },
		"UTF-16BE":         func(s string) string { return utf16Text(s, true) },
		"no final newline": strings.TrimSpace,
		"blank lines":      replacing("\n", "\n\n"),
		"trailing spaces":  replacing("\n", "  \n"),
		"padded targets":   replacing(`"b:1"`, "\" b:1\u00a0\"", `'a:1'`, "'\u200ba:1 '"),
		"JSON with tabs":   replacing(`    "`, "\t\t\""),
		"JSON escapes":     replacing("é/😀", `\u00e9\/\ud83d\ude00`),
		"close comments":   replacing("'a:1']", "'a:1',# one\n      ]#"),
		"document marks":   onlyYAML("# comment\n---\n", "...\n---\n"),
		"other spellings":  replacing("tls: true", "tls: yes", "5s", `"5000ms"`, "0.5", "5e-1"),
		"anchors and merge keys": replacing(
			"    prober: tcp\n    timeout: 5s\n", "    <<: [{prober: &p tcp, timeout: 1s}, {prober: http}]\n    timeout: 5s\n",
			"  mail:", "  &m mail:", "module: mail", "module: *m"),
	} {
		t.Run(name, func(t *testing.T) {
			if got, err := loadVariant(t, vary); got != want {
				t.Errorf("got %v\n%s\nwant\n%s", err, got, want)
			}
		})
	}
}

func TestUnreadableVariantsNameTheCause(t *testing.T) {
	for want, vary := range map[string]func(string) string{
		"axle.yml:8: invalid trailing UTF-8":               replacing("é", "\xe9"),
		"or as UTF-16 with a byte-order mark":              func(s string) string { return utf16Text(s, false)[2:] },
		"not valid YAML: found a tab":                      replacing("    timeout", "\ttimeout"),
		"axle.yml:8: not valid YAML: found unknown escape": replacing(`'^\+OK café'`, `"^\+OK"`),
		"t.json:3: not valid JSON":                         replacing(`"c:1"]`, `"c:1",]`),
		"axle.yml:1: not valid YAML: found character":      func(s string) string { return "```\n" + s + "```\n" },
		"t.json:1: not valid JSON: invalid character '/'":  replacing(cleanJSON, "// racks\n"+cleanJSON),
		"t.json:1: not valid JSON: unexpected end":         replacing(cleanJSON, ""),
		"t.json:6: not valid JSON: unexpected end":         replacing("\n]\n", "\n  "),
		"t.yml:1: an item of a target file must be a ":     replacing(cleanYAML, "- d:1\n"),
		"t.yml:3: a second YAML document":                  replacing("  labels:\n    rack: 007", "---\n- targets: []"),
		"axle.yml:20: control characters":                  func(s string) string { return s + "\x1a" },
		"axle.yml: the file is empty":                      replacing(cleanConfig, "# nothing\n"),
	} {
		t.Run(want, func(t *testing.T) {
			if _, err := loadVariant(t, vary); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v", err)
			}
		})
	}
}

// FuzzConfig reads its input as a configuration, without its target files.
func FuzzConfig(f *testing.F) {
	for _, seed := range []string{
		cleanConfig, cleanJSON, cleanYAML, utf16Text(cleanYAML, true),
		`{"modules": {"m": {"prober": "redfish", "allow_targets": ["a"], "redfish": {"username": "a", "password": "b"}}}}`,
		"modules: {a: &a {prober: http, http: {headers: {a: b}, oauth2: {claims: {a: [1]}}, proxy_url: x}}, b: {<<: *a}}",
		"modules: {a: {prober: unix, unix: {query_response: [{expect_prompt: a$, reject: b, send_bytes: !!binary AA==}]}}}",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		var r setting.Report
		if c := decodeConfig(&r, "axle.yml", text, probers.Table); r.Errors() == nil {
			for name, m := range c.Modules {
				if m.Name != name || m.Kind == nil && m.Disabled == "" {
					t.Errorf("module %q was accepted as %+v", name, m)
				}
			}
			for _, check := range c.Checks {
				if check.Module == nil || check.Every < MinPeriod || check.Timeout <= 0 {
					t.Errorf("a check was accepted as %+v", check)
				}
			}
			c.Redacted()
		}
	})
}

func TestWhatPastingLeavesInAFileIsNamed(t *testing.T) {
	for text, want := range map[string]string{
		"modules:\n\tm: {prober: tcp}\n":                          "line 2 is indented with a tab",
		"```yaml\nmodules: {m: {prober: tcp}}\n```\n":             "line 1 is a Markdown fence",
		"modules:\n  m:\n    prober:\u00a0tcp\n    timeout: 5s\n": "line 3 has a no-break space",
	} {
		if _, err := Parse("axle.yml", []byte(text), probers.Table); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
	for pattern, want := range map[string]int{"OK\u00a0": 1, `OK\xa0`: 0} {
		if c := parse(t, "modules: {m: {prober: tcp, tcp: {query_response: [{expect: '"+pattern+"'}]}}}"); len(c.Warnings) != want {
			t.Errorf("%q: the warnings are %v", pattern, c.Warnings)
		}
	}
}
