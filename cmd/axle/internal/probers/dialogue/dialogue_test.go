package dialogue

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/probe/probetest"
	"github.com/axle/axle/cmd/axle/internal/setting"
)

// script is a peer whose words arrive in pieces of the given sizes, in turn, and then end.
type script struct {
	buffered, coming []byte
	pieces           []int
	end              error
	reads, mostHeld  int
	heard            []byte
}

func (s *script) Peek(n int) ([]byte, error) {
	for len(s.buffered) < n {
		if len(s.coming) == 0 {
			return s.buffered, s.end
		}
		size := min(s.pieces[s.reads%len(s.pieces)], len(s.coming))
		s.buffered, s.coming = append(s.buffered, s.coming[:size]...), s.coming[size:]
		s.reads, s.mostHeld = s.reads+1, max(s.mostHeld, len(s.buffered))
	}
	return s.buffered, nil
}

func (s *script) Consume(n int) { s.buffered = s.buffered[n:] }

func (s *script) Write(b []byte) (int, error) {
	s.heard = append(s.heard, b...)
	return len(b), nil
}

func stepsOf(t testing.TB, steps string) *Settings {
	t.Helper()
	var r setting.Report
	var g Settings
	setting.Decode(&r, "axle.yml", []byte("query_response: ["+steps+"]"), &g, "a dialogue")
	if r.Errors() != nil {
		t.Fatal(r.Errors())
	}
	return &g
}

// playScript gives a step that asks for a secret the one given.
func playScript(g *Settings, peer *script, secret string) probe.Result {
	d := dialogue{Report: new(probe.Report), settings: g, conn: peer}
	for _, s := range g.Steps {
		d.secrets = append(d.secrets, "")
		if s.HasSecret() {
			d.secrets[len(d.secrets)-1] = secret
			d.Hide(secret)
		}
	}
	var err error
	for i := 0; i < len(g.Steps) && err == nil; i++ {
		err = d.play(i)
	}
	d.addCaptured()
	return d.Seal(err, "")
}

// verdict is all that must not depend on how the peer's words are split.
func verdict(t testing.TB, g *Settings, words string, end error, pieces ...int) string {
	peer := &script{coming: []byte(words), pieces: pieces, end: end}
	r := playScript(g, peer, "pa$1")
	out := fmt.Sprintf("%s/%d sent %q", r.Reason, r.Step, peer.heard)
	for name, value := range probetest.Series(t, r) {
		if strings.HasPrefix(name, "probe_expect_info") {
			out += " " + strings.TrimPrefix(name, "probe_expect_info")
		} else if strings.HasPrefix(name, "probe_failed_due_to_") && value == 1 {
			out = strings.TrimPrefix(name, "probe_failed_due_to_") + " " + out
		}
	}
	return out
}

var dialogueCases = []struct{ name, steps, words, want string }{
	{"lines that do not match are skipped", `{expect: b}`, "a\nabc\n", `/0 sent ""`},
	{"a line is tried without its end", `{expect: '^a$'}, {expect: '^b$'}, {expect: '^$'}`, "a\r\nb\n\r\n", `/0 sent ""`},
	{"an unfinished line is tried at the end", `{expect: '^a$'}`, "a", `/0 sent ""`},
	{"a line is used once", `{expect: a}, {expect: a}`, "aa\n", `regex closed/2 sent ""`},
	{"other lines and then the end are a mismatch", `{expect: a}`, "b\n", `regex mismatch/1 sent ""`},
	{"send follows expect whatever their order", `{send: x, expect: a}`, "", `regex closed/1 sent ""`},
	{"an empty send sends nothing", `{send: ''}, {expect: '(x?)', send: '$1'}, {send: a}`, "\n", `/0 sent "a\n"`},
	{"groups expand only beside expect", `{expect: '(\d+)', send: 'n${1}'}, {send: '$1'}`, "a 42\n", `/0 sent "n42\n$1\n"`},
	{"reject fails at once", `{expect: OK, reject: ERR}`, "-ERR\n+OK\n", `regex rejected/1 sent ""`},
	{"reject wins on one line", `{expect: OK, reject: NOT}`, "NOT OK\n", `regex rejected/1 sent ""`},
	{"send_bytes is literal", `{expect: (a), send_bytes: "$1\0"}`, "a\n", `/0 sent "$1\x00"`},
	{"a secret is not expanded", `{expect: (a), send: '$1 ', send_secret_env: X}`, "a\n", `/0 sent "a pa$1\n"`},
	{"expect_bytes follows a line", `{expect: a, expect_bytes: "b\nc"}, {expect: '^d$'}`, "a\nb\ncd\n", `/0 sent ""`},
	{"expect_bytes fails at the first difference", `{expect_bytes: abc}`, "ax", `bytes mismatch/1 sent ""`},
	{"expect_bytes cut short", `{expect_bytes: abc}`, "ab", `closed/1 sent ""`},
	{"a prompt needs no line end", `{expect_prompt: '^(\w+): $', send: $1}, {expect: '^ok$'}`, "hi\r\nlogin: ok\n", `/0 sent "login\n"`},
	{"a prompt can be rejected", `{expect_prompt: '> ', reject: denied}`, "denied\n> ", `regex rejected/1 sent ""`},
	{"read_until", `{read_until: "\r\n.\r\n"}, {expect: '^z$'}`, "a\r\n..\r\n.b\r\n\r\n.\r\nz\n", `/0 sent ""`},
	{"read_until of an empty reply", `{expect: OK, read_until: "\r\n.\r\n"}, {expect: '^z$'}`, "+OK\r\n.\r\nz\n", `/0 sent ""`},
	{"read_until a line end needs a new one", `{expect: a, read_until: "\n"}`, "a\nb", `closed/1 sent ""`},
	{
		"labels of several steps are joined, and made UTF-8",
		`{expect: '(.+)', labels: [{name: z, value: $1}, {name: m, value: old}]}, {expect: b, labels: [{name: m, value: new}]}, {expect: c}`,
		"a\xff\nb\n", "regex closed/3 sent \"\" {m=new,z=a\uFFFD}",
	},
}

func TestDialogueGivesOneResultHoweverItsInputIsSplit(t *testing.T) {
	for _, tc := range dialogueCases {
		t.Run(tc.name, func(t *testing.T) {
			g := stepsOf(t, tc.steps)
			for first := 1; first <= len(tc.words)+1; first++ {
				for _, then := range []int{1, 2, 100} {
					if got := verdict(t, g, tc.words, io.EOF, first, then, then, then); got != tc.want {
						t.Fatalf("in pieces of %d and %d: got %s, want %s", first, then, got, tc.want)
					}
				}
			}
		})
	}
}

func TestUnfinishedLineIsNotTriedAtATimeout(t *testing.T) {
	g := stepsOf(t, `{expect: a}`)
	if got := verdict(t, g, "a", os.ErrDeadlineExceeded, 1); got != `timeout/1 sent ""` {
		t.Error(got)
	}
}

func TestLineEndingIsAddedToSendAlone(t *testing.T) {
	g := stepsOf(t, `{send: a}, {send_bytes: b}, {send_secret_env: X}`)
	g.LineEnding = "crlf"
	if got := verdict(t, g, "", io.EOF, 1); got != `/0 sent "a\r\nbpa$1\r\n"` {
		t.Error(got)
	}
}

func TestLineOver64KiBIsRefused(t *testing.T) {
	g := stepsOf(t, `{expect: '^x'}`)
	for _, piece := range []int{1000, maxLine, maxLine + 1, 1 << 20} {
		for length, want := range map[int]string{maxLine: "/0", maxLine + 1: "limit/1"} {
			if got := verdict(t, g, strings.Repeat("x", length)+"\r\n", io.EOF, piece); !strings.HasPrefix(got, want) {
				t.Errorf("%d bytes in pieces of %d: %s", length, piece, got)
			}
		}
	}
}

func TestLongReplyTakesConstantMemory(t *testing.T) {
	for _, steps := range []string{`{read_until: "\r\n.\r\n"}`, `{expect: '^\.$'}`} {
		peer := &script{coming: []byte(strings.Repeat("a line of a mail\r\n", 20_000) + ".\r\n"), pieces: []int{1000}, end: io.EOF}
		r := playScript(stepsOf(t, steps), peer, "")
		probetest.WantReason(t, r, probe.None, 0)
		if peer.mostHeld > 1020 || len(r.Transcript) > 300 {
			t.Errorf("%s held %d bytes, and its transcript has %d", steps, peer.mostHeld, len(r.Transcript))
		}
	}
}

func TestTranscriptIsBoundedAndEndsWithTheFailure(t *testing.T) {
	peer := &script{coming: []byte(strings.Repeat(strings.Repeat("a", 1000)+"\n", 99)), pieces: []int{500}, end: io.EOF}
	r := playScript(stepsOf(t, strings.Repeat(`{expect: a},`, 100)), peer, "")
	if lines := probetest.Text(r.Transcript.Lines()); len(r.Transcript) > 4096+300 || !strings.HasSuffix(lines, "* failed: "+r.Message()+"\n") {
		t.Errorf("%d bytes:\n%s", len(r.Transcript), lines)
	}
}

func TestTranscriptHidesSecretsAndSpellsOutControlCharacters(t *testing.T) {
	g := stepsOf(t, `{send: "AUTH bob inline1\r"}, {send: 'PASS ', send_secret_env: X},
		{expect: 'said (.*)', labels: [{name: said, value: $1}], send: 'AGAIN $1'}, {expect: never}`)
	words := "\x1b[2J\xff\u202e<b>\nunknown: 'inline1'\nyou said hunter2!\ncut at hunte"
	r := playScript(g, &script{coming: []byte(words), pieces: []int{3}, end: os.ErrDeadlineExceeded}, "hunter2")
	const failure = "* failed: waiting for `never`: i/o timeout\n"
	if got, want := probetest.Text(r.Transcript.Lines()), "> AUTH bob inline1\n> PASS <secret>\n< \\x1b[2J\\xff\\u202e<b>\n"+
		"< unknown: 'inline1'\n< you said <secret>!\n> AGAIN <secret>!\n< cut at <secret>\n"+failure; got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
	if got, want := probetest.Text(r.Transcript.PublicLines()), "> AUTH <hidden>\n> PASS <hidden>\n< \\x1b[2J\\xff\\u202e<b>\n"+
		"< unknown: '<hidden>\n< you said <hidden>\n> AGAIN <hidden>\n< cut at <hidden>\n"+failure; got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
	probetest.WantSeries(t, r, map[string]float64{"probe_expect_info{said=<secret>!}": 1})
}

func FuzzDialogue(f *testing.F) {
	var dialogues []*Settings
	for i, tc := range dialogueCases {
		dialogues = append(dialogues, stepsOf(f, tc.steps))
		f.Add(uint8(i), uint8(i+1), tc.words, []byte{1, 3}, false)
	}
	f.Fuzz(func(t *testing.T, first, second uint8, words string, cuts []byte, hangs bool) {
		g := &Settings{Steps: slices.Concat(dialogues[int(first)%len(dialogues)].Steps, dialogues[int(second)%len(dialogues)].Steps)}
		pieces, end := []int{1}, io.EOF
		for _, cut := range cuts {
			pieces = append(pieces, int(cut)+1)
		}
		if hangs {
			end = os.ErrDeadlineExceeded
		}
		if whole, split := verdict(t, g, words, end, len(words)+1), verdict(t, g, words, end, pieces...); whole != split {
			t.Errorf("whole: %s\nsplit: %s", whole, split)
		}
		r := playScript(g, &script{coming: []byte(words), pieces: pieces, end: end}, "pa$1")
		for _, line := range r.Transcript.PublicLines() {
			if strings.ContainsFunc(line, func(r rune) bool { return r < ' ' || r == 0x7f }) {
				t.Errorf("a control character in %q", line)
			}
		}
	})
}
