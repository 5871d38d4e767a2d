package ssh

import (
	"bytes"
	"errors"
	"strings"
	"unicode"

	"golang.org/x/crypto/ssh"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

const (
	usernameKey   = "username"
	privateKeyKey = "ssh-privatekey"
	passwordKey   = "password"
)

// Credentials are a user with a private key, a password or both.
type Credentials struct {
	secretName string
	username   string
	signer     ssh.Signer
	password   string
}

// String keeps the secrets out of a log.
func (c Credentials) String() string { return "credentials of Secret " + c.secretName }

// GoString keeps the secrets out of %#v.
func (c Credentials) GoString() string { return c.String() }

// ParseCredentials reads the keys username, and ssh-privatekey or password, from
// a Secret's data. Its error is a *power.Fault.
func ParseCredentials(secretName string, data map[string][]byte) (Credentials, error) {
	invalid := func(format string, args ...any) (Credentials, error) {
		return Credentials{}, power.Faultf(infrav1.SecretInvalidReason, "Secret %q "+format, append([]any{secretName}, args...)...)
	}
	c := Credentials{
		secretName: secretName,
		username:   strings.TrimSpace(string(data[usernameKey])),
		// Spaces can be part of a password; the newline of echo or an editor is not.
		password: strings.TrimRight(string(data[passwordKey]), "\r\n"),
	}
	key := bytes.ReplaceAll(bytes.TrimSpace(data[privateKeyKey]), []byte("\r\n"), []byte("\n"))
	switch {
	case c.username == "":
		return invalid("has no value for the key %q. Add the name of the user to log in as.", usernameKey)
	case strings.ContainsFunc(c.username, unicode.IsControl):
		return invalid("has a line break or control character in the key %q. Leave only the user's name.", usernameKey)
	case len(key) == 0 && c.password == "":
		return invalid("has no value for the key %q or %q. Add one of them.", privateKeyKey, passwordKey)
	case len(key) == 0:
		return c, nil
	}

	signer, err := ssh.ParsePrivateKey(key)
	if err != nil {
		return invalid("has in the key %q %s.", privateKeyKey, explainBadKey(key, err))
	}
	c.signer = signer
	return c, nil
}

// explainBadKey never quotes the parser's error, which can hold parts of the key.
func explainBadKey(key []byte, err error) string {
	if _, ok := errors.AsType[*ssh.PassphraseMissingError](err); ok || bytes.Contains(key, []byte("BEGIN ENCRYPTED")) {
		return "a private key that is protected by a passphrase. Store a copy without one (ssh-keygen -p -N '' -f FILE)"
	}
	if _, _, _, _, err := ssh.ParseAuthorizedKey(key); err == nil || bytes.Contains(key, []byte("PUBLIC KEY")) {
		return "a public key. Store the private key, which is the file without .pub"
	}
	return "something that is not a readable private key. Store the whole file, in OpenSSH or PEM format, with its line breaks"
}
