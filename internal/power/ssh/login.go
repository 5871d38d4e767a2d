package ssh

import (
	"errors"
	"slices"

	"golang.org/x/crypto/ssh"
)

var errUnanswerable = errors.New("the host asks for more than the password")

// login offers the key once and the password once, since failed attempts get a
// client blocked.
type login struct {
	credentials Credentials
	// allowed are the methods that the host offers.
	allowed []string
	// closedBecause is set if the host said that it lets nobody in.
	closedBecause string

	began, triedKey, triedPassword, answered bool
}

// next returns no method when there is nothing left to try.
func (l *login) next(state *ssh.ClientAuthContext) (ssh.AuthMethod, error) {
	l.began, l.allowed = true, state.AllowedMethods
	hasPassword := l.credentials.password != "" && !l.triedPassword
	var method ssh.AuthMethod
	switch {
	case l.credentials.signer != nil && !l.triedKey && slices.Contains(l.allowed, "publickey"):
		method, l.triedKey = ssh.PublicKeys(l.credentials.signer), true
	case hasPassword && slices.Contains(l.allowed, "password"):
		method, l.triedPassword = ssh.Password(l.credentials.password), true
	case hasPassword && slices.Contains(l.allowed, "keyboard-interactive"):
		method, l.triedPassword = ssh.KeyboardInteractive(l.answer), true
	}
	return method, nil
}

// answer gives the password to the first hidden prompt. Any other is a retry, a
// second factor or a password change.
func (l *login) answer(_, _ string, questions []string, echoes []bool) ([]string, error) {
	if len(questions) == 0 {
		return nil, nil
	}
	if l.answered || len(questions) > 1 || echoes[0] {
		return nil, errUnanswerable
	}
	l.answered = true
	return []string{l.credentials.password}, nil
}
