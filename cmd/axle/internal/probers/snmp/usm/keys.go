package usm

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/des"
	"crypto/hmac"
	"crypto/sha512"
	"crypto/subtle"
	"encoding/binary"
	"errors"
	"hash"

	"github.com/axle/axle/cmd/axle/internal/probers/snmp/codec"
)

// The errors of Open, beside codec.ErrMalformed for what a message decrypts to.
var (
	ErrLevel   = errors.New("the message is signed or encrypted, and the user has no key for that")
	ErrDigest  = errors.New("the message has the wrong digest")
	ErrDecrypt = errors.New("the message cannot be decrypted")
)

// Keys are a user's keys for one engine. They hold scratch space, and so are for one goroutine at a time.
type Keys struct {
	EngineID []byte

	user  *User
	name  []byte
	mac   hash.Hash
	block cipher.Block
	preIV []byte // of DES

	salts uint64 // counts messages, so that no two have one salt
	salt  [8]byte
	sum   [sha512.Size]byte
	iv    [aes.BlockSize]byte
	pad   [aes.BlockSize]byte
	plain []byte
}

// Localise returns the user's keys for an engine. firstSalt should be random.
func (u *User) Localise(engineID []byte, firstSalt uint64) (k *Keys, err error) {
	k = &Keys{EngineID: bytes.Clone(engineID), user: u, name: []byte(u.Name), salts: firstSalt}
	if u.Digest != nil {
		k.mac = hmac.New(u.Digest.newHash, u.Digest.localise(u.authKey(), engineID))
	}
	switch {
	case u.Cipher == nil:
	case u.Cipher.des:
		key := u.cipherKey(engineID)
		k.preIV = key[des.BlockSize:]
		k.block, err = des.NewCipher(key[:des.BlockSize])
	default:
		k.block, err = aes.NewCipher(u.cipherKey(engineID))
	}
	return k, err
}

// Seal appends m, signed and encrypted as its flags say, which must not go beyond
// the user's Level. It fills in the header's engine, user, digest and salt.
func (k *Keys) Seal(b []byte, m *codec.Message) []byte {
	h, start := &m.Header, len(b)
	h.EngineID, h.User, h.Digest, h.Salt = k.EngineID, k.name, nil, nil
	if h.Flags&codec.Signed == 0 {
		return m.Append(b, nil)
	}
	if h.Flags&codec.Encrypted != 0 {
		k.salts++
		h.Salt = binary.BigEndian.AppendUint64(k.salt[:0], k.salts)
		k.plain = k.encrypt(h, m.AppendScoped(k.plain[:0]))
	}
	h.Digest = k.sum[:k.user.Digest.size]
	clear(h.Digest)
	b = m.Append(b, k.plain)
	copy(codec.DigestIn(b[start:]), k.digestOf(b[start:]))
	return b
}

// Open checks the digest of m, and decrypts it, as far as its flags call for that.
// m and ciphertext must come from a Decode of data, which Open overwrites.
func (k *Keys) Open(data []byte, m *codec.Message, ciphertext []byte) error {
	h := &m.Header
	switch {
	case h.Flags&(codec.Signed|codec.Encrypted)&^k.user.Level() != 0:
		return ErrLevel
	case h.Flags&codec.Signed == 0:
		return nil
	case len(h.Digest) != k.user.Digest.size:
		return ErrDigest
	}
	var claimed [sha512.Size]byte
	copy(claimed[:], h.Digest)
	clear(h.Digest)
	if !hmac.Equal(claimed[:len(h.Digest)], k.digestOf(data)) {
		return ErrDigest
	}
	if h.Flags&codec.Encrypted == 0 {
		return nil
	}
	if !k.decrypt(h, ciphertext) {
		return ErrDecrypt
	}
	return m.DecodeScoped(ciphertext)
}

func (k *Keys) digestOf(message []byte) []byte {
	k.mac.Reset()
	k.mac.Write(message)
	return k.mac.Sum(k.sum[:0])[:k.user.Digest.size]
}

func (k *Keys) encrypt(h *codec.Header, text []byte) []byte {
	iv := k.ivFor(h)
	if k.user.Cipher.des {
		text = append(text, make([]byte, -len(text)&(des.BlockSize-1))...)
		cipher.NewCBCEncrypter(k.block, iv).CryptBlocks(text, text)
		return text
	}
	for rest := text; len(rest) > 0; { // CFB, which crypto/cipher has deprecated
		k.block.Encrypt(k.pad[:], iv)
		n := subtle.XORBytes(rest, rest, k.pad[:])
		iv, rest = rest[:n], rest[n:]
	}
	return text
}

func (k *Keys) decrypt(h *codec.Header, text []byte) bool {
	if len(h.Salt) != len(k.salt) || k.user.Cipher.des && len(text)%des.BlockSize != 0 {
		return false
	}
	iv := k.ivFor(h)
	if k.user.Cipher.des {
		cipher.NewCBCDecrypter(k.block, iv).CryptBlocks(text, text)
		return true
	}
	for len(text) > 0 {
		k.block.Encrypt(k.pad[:], iv)
		copy(iv, text)
		text = text[subtle.XORBytes(text, text, k.pad[:]):]
	}
	return true
}

func (k *Keys) ivFor(h *codec.Header) []byte {
	if k.user.Cipher.des {
		return k.iv[:subtle.XORBytes(k.iv[:], k.preIV, h.Salt)]
	}
	iv := binary.BigEndian.AppendUint32(k.iv[:0], uint32(h.Boots))
	return append(binary.BigEndian.AppendUint32(iv, uint32(h.Time)), h.Salt...)
}
