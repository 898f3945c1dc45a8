package setting

import (
	"fmt"
	"io/fs"
	"strings"
)

const maxSecretBytes = 64 << 10

var errSecretSize = fmt.Errorf("a secret must be of 1 to %d bytes", maxSecretBytes)

// ReadSecret returns what a file holds, without a byte-order mark or final line
// ends. It blocks. Its error is an *fs.PathError.
func ReadSecret(path string) (string, error) {
	text, err := ReadRegularFile(path)
	if err == nil {
		text, err = toUTF8(text)
	}
	secret := strings.TrimRight(string(text), "\r\n")
	if err == nil && (secret == "" || len(secret) > maxSecretBytes) {
		err = errSecretSize
	}
	if err != nil {
		return "", &fs.PathError{Op: "read", Path: path, Err: err}
	}
	return secret, nil
}
