package snmp

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/axle/axle/cmd/axle/internal/probers/snmp/codec"
	"github.com/axle/axle/cmd/axle/internal/probers/snmp/usm"
	"github.com/axle/axle/cmd/axle/internal/setting"
)

const (
	defaultAuth     = "public_v2"
	publicCommunity = "public"
)

// The security levels of version 3.
const (
	unsigned  = "noAuthNoPriv"
	signed    = "authNoPriv"
	encrypted = "authPriv"
)

var versions = map[int]codec.Version{1: codec.V1, 2: codec.V2c, 3: codec.V3}

// A secret is a text that pages do not show.
type secret string

// MarshalYAML hides the text.
func (secret) MarshalYAML() (any, error) { return "<secret>", nil }

// An auth is a version of the protocol with its credentials, in snmp_exporter's form.
type auth struct {
	Version          int    `yaml:"version"`
	Community        secret `yaml:"community,omitempty"`
	CommunityFile    string `yaml:"community_file,omitempty"`
	Level            string `yaml:"security_level,omitempty"`
	Username         string `yaml:"username,omitempty"`
	Password         secret `yaml:"password,omitempty"`
	PasswordFile     string `yaml:"password_file,omitempty"`
	Digest           string `yaml:"auth_protocol,omitempty"`
	Cipher           string `yaml:"priv_protocol,omitempty"`
	PrivPassword     secret `yaml:"priv_password,omitempty"`
	PrivPasswordFile string `yaml:"priv_password_file,omitempty"`
	Context          string `yaml:"context_name,omitempty"`

	name     string // in a module that names an auth of the library
	identity string // differs whenever the fields above do
	latest   *atomic.Pointer[credentials]
}

// credentials are an auth's, with its files read.
type credentials struct {
	version   codec.Version
	community []byte
	user      *usm.User // of version 3
}

func (a *auth) SetDefaults() {
	a.Version, a.Community, a.Level, a.Digest, a.Cipher = 2, publicCommunity, unsigned, "MD5", "DES"
}

func (a *auth) Verify(b setting.Block) {
	if _, known := versions[a.Version]; !known && !b.Failed("version") {
		b.Errorf("version", "version must be 1, 2 or 3; version 2c is 2")
	}
	for key, file := range a.files() {
		b.Exclusive(key, key+"_file")
		b.File(key+"_file", file)
	}
	if a.Version == 3 {
		a.verifyUser(b)
	} else if a.Username != "" {
		b.Warnf("username", "username has no effect without version: 3")
	}
	a.prepare()
}

func (a *auth) files() map[string]*string {
	return map[string]*string{"community": &a.CommunityFile, "password": &a.PasswordFile, "priv_password": &a.PrivPasswordFile}
}

func (a *auth) verifyUser(b setting.Block) {
	oneOf := func(key, value string, choices []string) {
		if !slices.Contains(choices, value) {
			b.Errorf(key, "%s must be one of %s", key, strings.Join(choices, ", "))
		}
	}
	password := func(key string, given, needed bool) {
		if needed && !given {
			b.Errorf(key, "security_level %s needs %q or %q", a.Level, key, key+"_file")
		} else if given && !needed {
			b.Warnf(key, "%s has no effect at security_level %.20s", key, a.Level)
		}
	}
	oneOf("security_level", a.Level, []string{unsigned, signed, encrypted})
	if a.Username == "" {
		b.Errorf("username", `version 3 needs "username"`)
	}
	password("password", a.Password != "" || a.PasswordFile != "", a.signs())
	password("priv_password", a.PrivPassword != "" || a.PrivPasswordFile != "", a.encrypts())
	if a.signs() {
		oneOf("auth_protocol", a.Digest, slices.Sorted(maps.Keys(usm.Digests)))
	}
	if a.encrypts() {
		oneOf("priv_protocol", a.Cipher, slices.Sorted(maps.Keys(usm.Ciphers)))
	}
}

func (a *auth) signs() bool    { return a.Level == signed || a.encrypts() }
func (a *auth) encrypts() bool { return a.Level == encrypted }

// expand puts environment variables into the three keys in which snmp_exporter does. Unless it is enabled, it only warns of them.
func (a *auth) expand(b setting.Block, enabled bool) {
	for key, text := range map[string]*string{"username": &a.Username, "password": (*string)(&a.Password), "priv_password": (*string)(&a.PrivPassword)} {
		switch {
		case enabled && *text != "":
			*text = os.ExpandEnv(*text)
			if *text == "" {
				b.Errorf(key, "%s names an environment variable that is empty or not set", key)
			}
		case strings.HasPrefix(*text, "${"):
			b.Warnf(key, "%s is sent as written; to put in a variable, pass --config.expand-environment-variables", key)
		}
	}
	a.prepare()
}

func (a *auth) prepare() {
	a.identity, a.latest = "", nil
	a.identity, a.latest = fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%#v", *a))), new(atomic.Pointer[credentials])
}

// isSecret is false only for the community that everyone knows.
func (a *auth) isSecret() bool {
	return a.Version == 3 || a.Community != publicCommunity || a.CommunityFile != ""
}

func (a *auth) readsFiles() bool { return a.CommunityFile+a.PasswordFile+a.PrivPasswordFile != "" }

// load blocks if the auth reads files. Any goroutine may call it.
func (a *auth) load() (_ *credentials, err error) {
	read := func(text secret, file string) string {
		if file == "" {
			return string(text)
		}
		content, failure := setting.ReadSecret(file)
		err = cmp.Or(err, failure)
		return content
	}
	if a.Version != 3 {
		c := &credentials{version: versions[a.Version], community: []byte(read(a.Community, a.CommunityFile))}
		return c, err
	}
	user := usm.Credentials{Name: a.Username}
	if a.signs() {
		user.Digest, user.Password = usm.Digests[a.Digest], read(a.Password, a.PasswordFile)
	}
	if a.encrypts() {
		user.Cipher, user.PrivPassword = usm.Ciphers[a.Cipher], read(a.PrivPassword, a.PrivPasswordFile)
	}
	if err != nil {
		return nil, err
	}
	c := a.latest.Load()
	if c == nil || c.user.Credentials != user { // a User is kept, since its keys take milliseconds
		c = &credentials{version: codec.V3, user: usm.NewUser(user)}
		a.latest.Store(c)
	}
	return c, nil
}
