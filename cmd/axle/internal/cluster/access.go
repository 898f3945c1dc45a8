package cluster

import (
	"cmp"
	"fmt"
	"strings"

	promconfig "github.com/prometheus/common/config"
	etcd "go.etcd.io/etcd/client/v3"

	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/setting"
)

// Access is how to be let into etcd. A nil Access asks for nothing.
type Access struct {
	Username     string                `yaml:"username"`
	Password     promconfig.Secret     `yaml:"password"`
	PasswordFile string                `yaml:"password_file"`
	TLS          *promconfig.TLSConfig `yaml:"tls_config"`
}

// LoadAccess reads the file of --cluster.config.file. A warning there is an error,
// since a member that cannot get in would poll everything. Its error is a setting.Problems.
func LoadAccess(path string) (*Access, error) {
	text, err := setting.ReadFile(path)
	if err != nil {
		return nil, setting.Problems{{File: path, Message: err.Error()}}
	}
	var r setting.Report
	a := new(Access)
	if empty := setting.Decode(&r, path, text, a, "the settings for etcd"); empty {
		r.Errorf(path, 0, "the file is empty: it needs tls_config, or a username and password")
	}
	if problems := append(r.Errors(), r.Warnings()...); problems != nil {
		return nil, problems
	}
	return a, nil
}

// Verify implements setting.Verifier.
func (a *Access) Verify(b setting.Block) {
	b.Exclusive("password", "password_file")
	b.File("password_file", &a.PasswordFile)
	if hasPassword := a.Password != "" || a.PasswordFile != ""; hasPassword != (a.Username != "") && !b.Faulty() {
		b.Errorf("username", "set both username and password, or neither")
	}
}

// apply reads the files anew, so that a new connection has the present credentials.
func (a *Access) apply(c *etcd.Config) (err error) {
	if a == nil {
		a = new(Access)
	}
	c.Username, c.Password = a.Username, string(a.Password)
	if a.PasswordFile != "" {
		c.Password, err = setting.ReadSecret(a.PasswordFile)
		if err != nil {
			return fmt.Errorf("password_file: %w", err)
		}
	}
	if a.TLS != nil || strings.HasPrefix(c.Endpoints[0], "https:") { // The client's default would accept weak certificates.
		c.TLS, err = probe.OwnTLS(cmp.Or(a.TLS, new(promconfig.TLSConfig)))
	}
	return err
}
