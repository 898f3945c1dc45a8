// Package usm is SNMPv3's user-based security: it derives keys from passwords,
// and signs, encrypts and opens messages. It follows RFC 3414, RFC 3826 for AES
// and RFC 7860 for SHA-2. It keeps no clock, and leaves discovery to its caller.
package usm

import (
	"bytes"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"hash"
	"sync"

	"github.com/axle/axle/cmd/axle/internal/probers/snmp/codec"
)

// A Digest is an authentication protocol.
type Digest struct {
	newHash func() hash.Hash
	size    int // of the part of an HMAC that is sent
}

// Digests has the authentication protocols, by snmp_exporter's names.
var Digests = map[string]*Digest{
	"MD5":    {md5.New, 12},
	"SHA":    {sha1.New, 12},
	"SHA224": {sha256.New224, 16},
	"SHA256": {sha256.New, 24},
	"SHA384": {sha512.New384, 32},
	"SHA512": {sha512.New, 48},
}

// A Cipher is a privacy protocol.
type Cipher struct {
	keySize int
	des     bool

	// A digest may be too short for the key. Cisco then lengthens the key as in the
	// Internet-Draft by Reeder, and everyone else as in the one by Blumenthal.
	reeder bool
}

// Ciphers has the privacy protocols, by snmp_exporter's names.
var Ciphers = map[string]*Cipher{
	"DES":     {keySize: 16, des: true},
	"AES":     {keySize: 16},
	"AES192":  {keySize: 24},
	"AES256":  {keySize: 32},
	"AES192C": {keySize: 24, reeder: true},
	"AES256C": {keySize: 32, reeder: true},
}

// Credentials are what an agent knows a user by. A password may be empty only where its protocol is nil.
type Credentials struct {
	Name         string
	Digest       *Digest // nil: messages are not signed
	Password     string
	Cipher       *Cipher // nil: messages are not encrypted
	PrivPassword string
}

// A User has Credentials and the keys that follow from them. Any goroutine may use it.
type User struct {
	Credentials
	authKey, privKey func() []byte
}

// NewUser puts off the work on the passwords, some milliseconds, until the first Localise.
func NewUser(c Credentials) *User {
	key := func(password string) func() []byte {
		return sync.OnceValue(func() []byte { return c.Digest.stretch([]byte(password)) })
	}
	return &User{c, key(c.Password), key(c.PrivPassword)}
}

// Level returns the flags that the user's messages have.
func (u *User) Level() codec.Flags {
	switch {
	case u.Cipher != nil:
		return codec.Signed | codec.Encrypted
	case u.Digest != nil:
		return codec.Signed
	}
	return 0
}

// stretch hashes the password, repeated to the length of a megabyte.
func (d *Digest) stretch(password []byte) []byte {
	h := d.newHash()
	chunk := bytes.Repeat(password, 4096/len(password)+1)
	for left := 1 << 20; left > 0; left -= len(chunk) {
		h.Write(chunk[:min(left, len(chunk))])
	}
	return h.Sum(nil)
}

func (d *Digest) sum(parts ...[]byte) []byte {
	h := d.newHash()
	for _, part := range parts {
		h.Write(part)
	}
	return h.Sum(nil)
}

func (d *Digest) localise(key, engineID []byte) []byte { return d.sum(key, engineID, key) }

// cipherKey returns the user's key for encryption with one engine. No digest is so short as to need a second extension.
func (u *User) cipherKey(engineID []byte) []byte {
	d := u.Digest
	key := d.localise(u.privKey(), engineID)
	switch {
	case len(key) >= u.Cipher.keySize:
	case u.Cipher.reeder:
		key = append(key, d.localise(d.stretch(key), engineID)...)
	default:
		key = append(key, d.sum(key)...)
	}
	return key[:u.Cipher.keySize]
}
