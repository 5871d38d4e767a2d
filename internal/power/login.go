package power

import (
	"strings"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

// Login is a device's user name and password.
type Login struct {
	// SecretName is where they came from, for messages.
	SecretName         string
	Username, Password string
}

// String keeps the password out of whatever prints a Login.
func (l Login) String() string { return "the login in Secret " + l.SecretName }

// GoString is String, for %#v.
func (l Login) GoString() string { return l.String() }

// SecretText returns one key of a Secret, without the line end or byte order
// mark that an editor or echo has added. Its error is a *Fault.
func SecretText(secretName string, data map[string][]byte, key string) (string, error) {
	value, found := data[key]
	if !found {
		return "", Faultf(infrav1.SecretInvalidReason, "Secret %s has no key %q. Add it.", secretName, key)
	}
	text := strings.TrimRight(strings.TrimPrefix(string(value), "\ufeff"), "\r\n")
	if strings.ContainsAny(text, "\x00\r\n") {
		return "", Faultf(infrav1.SecretInvalidReason, "The key %q of Secret %s is not one line of UTF-8 text. Correct it.", key, secretName)
	}
	return text, nil
}

// ParseLogin reads the keys "username" and "password". Its error is a *Fault.
func ParseLogin(secretName string, data map[string][]byte) (Login, error) {
	username, err := SecretText(secretName, data, "username")
	if err != nil {
		return Login{}, err
	}
	password, err := SecretText(secretName, data, "password")
	if err != nil {
		return Login{}, err
	}
	return Login{SecretName: secretName, Username: strings.TrimSpace(username), Password: password}, nil
}
