// Package toy is the smallest prober that uses all that a prober must declare.
// It sends a password, and expects a port to repeat a word.
package toy

import (
	"errors"
	"io"

	promconfig "github.com/prometheus/common/config"

	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/setting"
	"github.com/axle/axle/port"
)

var descEchoed = &probe.Desc{Name: "probe_toy_echoed_bytes", Help: "Bytes that came back."}

type settings struct {
	Word     string            `yaml:"word"`
	Password promconfig.Secret `yaml:"password,omitempty"`
}

// New returns the prober's empty settings.
func New() probe.Kind { return new(settings) }

func (s *settings) SetDefaults() { s.Word = "hello" }

func (s *settings) Verify(b setting.Block) {
	if s.Word == "" {
		b.Errorf("word", "the word must not be empty")
	}
}

// Lenient makes a mistake in the settings cost only their module.
func (*settings) Lenient() {}

func (*settings) Reach() probe.Reach  { return probe.Network }
func (s *settings) HoldsSecret() bool { return s.Password != "" }
func (*settings) Labels() []string    { return []string{"word"} }

func (*settings) Endpoint(target string) (host, port string, err error) {
	return probe.SplitAddress(target)
}

func (*settings) AdmitHostname(string, func(string) bool) error {
	return errors.New("takes no hostname")
}

func (s *settings) Open(*probe.Env, *probe.Module) probe.Prober { return probe.Func(s.probe) }

func (s *settings) probe(r *probe.Run) error {
	conn, err := r.Dial("tcp", r.Target, port.Options{})
	if err != nil {
		return err
	}
	defer conn.Abort()
	r.Hide(string(s.Password))
	if _, err := io.WriteString(conn, s.Word+string(s.Password)); err != nil {
		return err
	}
	echo, err := conn.Peek(len(s.Word))
	r.Received(echo)
	if err != nil {
		return probe.During("waiting for the echo", err)
	}
	if string(echo[:len(s.Word)]) != s.Word {
		return probe.Failf(probe.Mismatch, "the echo differs")
	}
	r.Add(descEchoed, float64(len(s.Word)), probe.Labels("word", s.Word)...)
	return nil
}
