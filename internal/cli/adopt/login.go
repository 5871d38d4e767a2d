package adopt

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/ssh"
)

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// login is how the plugin, and later the manager, logs in to the hosts.
type login struct {
	credentials ssh.Credentials
	// data is the Secret's, if it came from a key file.
	data map[string][]byte
	// note is what the user has to do about the Secret, if anything.
	note string
}

func readLogin(ctx context.Context, reader client.Reader, s *site, o sshOptions) (*login, error) {
	secret := &corev1.Secret{}
	err := reader.Get(ctx, client.ObjectKey{Namespace: s.namespace, Name: o.secret}, secret)
	if client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("reading Secret %s: %w", o.secret, err)
	}
	exists, l := err == nil, &login{}
	if o.keyFile == "" {
		if !exists {
			return nil, fmt.Errorf("there is no Secret %s in namespace %s; create it, or pass --ssh-key", o.secret, s.namespace)
		}
		l.credentials, err = ssh.ParseCredentials(o.secret, secret.Data)
		return l, err
	}

	key, err := os.ReadFile(filepath.Clean(o.keyFile))
	if err != nil {
		return nil, fmt.Errorf("--ssh-key cannot be read: %w", err)
	}
	l.data = map[string][]byte{corev1.BasicAuthUsernameKey: []byte(o.user), corev1.SSHAuthPrivateKey: key}
	if l.credentials, err = ssh.ParseCredentials(o.secret, l.data); err != nil {
		return nil, fmt.Errorf("the provider could not log in with --ssh-user %q and --ssh-key %q: %w", o.user, o.keyFile, err)
	}
	for name, value := range l.data {
		// Replacing it could lock the provider out of its hosts, and keeping it would give new hosts a login that was not tried.
		if exists && !bytes.Equal(bytes.TrimSpace(secret.Data[name]), bytes.TrimSpace(value)) {
			return nil, fmt.Errorf("the Secret %s in namespace %s holds another %s; pass --ssh-secret %[1]s without --ssh-key to use it, or --ssh-secret with a new name",
				o.secret, s.namespace, name)
		}
	}
	if !exists && !o.includeSecret {
		l.note = fmt.Sprintf("The private key is not in the output, and no host can sleep without it. Pass --include-secret, or run after applying: "+
			"kubectl -n %s create secret generic %s %s %s", s.namespace, o.secret,
			shellWord("--from-literal=username="+o.user), shellWord("--from-file=ssh-privatekey="+o.keyFile))
	}
	return l, nil
}

func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
