// Package dialogue is what the tcp and unix probers share: a script of lines to
// expect and to send, with or without TLS.
package dialogue

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/probers/revocation"
	"github.com/axle/axle/cmd/axle/internal/setting"
	"github.com/axle/axle/stream"
)

// Connect opens a probe's connection. It also returns the name that the peer's certificate should have.
type Connect func(r *probe.Run) (conn *stream.Conn, host string, err error)

type prober struct {
	settings *Settings
	connect  Connect
	tls      *probe.Fresh[*tls.Config] // nil without TLS
	secrets  probe.Fresh[[]string]
}

// Prober returns the prober that holds the dialogue on what connect opens.
func (g *Settings) Prober(connect Connect) probe.Prober {
	p := &prober{settings: g, connect: connect}
	p.secrets.Load = g.readSecrets
	p.secrets.Lasting = !slices.ContainsFunc(g.Steps, func(s Step) bool { return s.SecretFile != "" })
	if g.UsesTLS() {
		p.tls = probe.TLSConfig(&g.TLSConfig)
	}
	return p
}

func (p *prober) Probe(r *probe.Run) (err error) {
	var security *tls.Config
	if p.tls != nil {
		security, err = p.tls.Get(r)
		if err != nil {
			return err
		}
	}
	secrets, err := p.secrets.Get(r)
	if err != nil {
		return err
	}
	r.Hide(secrets...)
	conn, host, err := p.connect(r)
	if err != nil {
		return err
	}
	r.Note("connected")
	if security != nil {
		security = r.WatchTLS(security, cmp.Or(r.Hostname, host))
	}
	err = p.talk(r, conn, security, secrets)
	if err != nil {
		conn.Abort() // so that a hung peer holds no descriptor
	} else {
		conn.Close()
	}
	if p.settings.CheckRevoked {
		checkRevoked(r, conn)
	}
	return err
}

func checkRevoked(r *probe.Run, conn *stream.Conn) {
	if state, ok := conn.ConnectionState(); ok {
		revocation.Check(r, &state, nil)
	}
}

func (p *prober) talk(r *probe.Run, conn *stream.Conn, security *tls.Config, secrets []string) (err error) {
	g := p.settings
	if g.TLS {
		if err := shakeHands(r, conn, security); err != nil {
			return err
		}
	}
	r.SetFailedRegex(false)
	r.SetFailedBytes(false)
	d := dialogue{Report: &r.Report, settings: g, conn: conn, secrets: secrets, out: r.Scratch}
	for i := 0; i < len(g.Steps) && err == nil; i++ {
		err = d.play(i)
		if err == nil && g.Steps[i].StartTLS {
			err, d.lineEnd = shakeHands(r, conn, security), ""
		}
	}
	d.addCaptured()
	r.Scratch = d.out
	return err
}

func shakeHands(r *probe.Run, conn *stream.Conn, security *tls.Config) error {
	if err := conn.StartTLS(security); err != nil {
		return probe.BlameUnlessLate(probe.TLS, probe.During("in the TLS handshake", err))
	}
	if state, ok := conn.ConnectionState(); ok {
		r.AddTLS(&state)
	}
	return nil
}

// readSecrets returns the secret of each step, or nil if none has one.
func (g *Settings) readSecrets() (secrets []string, err error) {
	if !g.HoldsSecret() {
		return nil, nil
	}
	secrets = make([]string, len(g.Steps))
	for i, s := range g.Steps {
		secrets[i] = os.Getenv(s.SecretEnv)
		if s.SecretFile != "" {
			secrets[i], err = setting.ReadSecret(s.SecretFile)
		} else if s.SecretEnv != "" && secrets[i] == "" {
			err = errors.New("the variable that send_secret_env names is empty or not set")
		}
		if err != nil {
			return nil, fmt.Errorf("the secret of step %d: %w", i+1, err)
		}
	}
	return secrets, nil
}
