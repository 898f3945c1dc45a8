package probe

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	promconfig "github.com/prometheus/common/config"

	"github.com/axle/axle/internal/poller/config"
)

// kitLife is how long a kit is used before its files are read again.
const kitLife = time.Second

// kit is what a dialogue needs from files and the environment. It never changes.
type kit struct {
	tls     *tls.Config // nil without TLS
	secrets []string    // for each step, or nil if none has one
	hide    []string    // their parts
}

// kitCache spares the probes of a module from reading the same files.
type kitCache struct {
	kit     *kit
	expires time.Time
	lasting bool // it comes from no file
}

func (r *run) kit(g *config.Dialogue) (*kit, error) {
	cache := &r.target.module.kit
	if cache.kit != nil && (cache.lasting || r.started.Before(cache.expires)) {
		return cache.kit, nil
	}
	var err error
	if cache.lasting = !readsFiles(g); cache.lasting {
		cache.kit, err = loadKit(g)
	} else {
		cache.expires = r.started.Add(kitLife) // meanwhile the others go on with the old one
		cache.kit, err = offload(r, kitLane, func(context.Context) (*kit, error) { return loadKit(g) })
	}
	if err != nil && reasonFor(err) != Canceled {
		return nil, &failure{Local, err}
	}
	return cache.kit, err
}

func readsFiles(g *config.Dialogue) bool {
	return g.UsesTLS() && g.TLSConfig.CAFile+g.TLSConfig.CertFile+g.TLSConfig.KeyFile != "" ||
		slices.ContainsFunc(g.Steps, func(s config.Step) bool { return s.SecretFile != "" })
}

func loadKit(g *config.Dialogue) (k *kit, err error) {
	k = new(kit)
	if g.UsesTLS() {
		if k.tls, err = promconfig.NewTLSConfig(&g.TLSConfig); err != nil {
			return nil, err
		}
	}
	if !g.HasSecret() {
		return k, nil
	}
	k.secrets = make([]string, len(g.Steps))
	for i := range g.Steps {
		if k.secrets[i], err = secretOf(&g.Steps[i]); err != nil {
			return nil, fmt.Errorf("the secret of step %d: %w", i+1, err)
		}
		k.hide = append(k.hide, secretParts(k.secrets[i])...)
	}
	return k, nil
}

func secretOf(s *config.Step) (string, error) {
	if s.SecretFile != "" {
		return config.ReadSecret(s.SecretFile)
	}
	secret := os.Getenv(s.SecretEnv)
	if s.SecretEnv != "" && secret == "" {
		return "", errors.New("the variable that send_secret_env names is empty or not set")
	}
	return secret, nil
}
