package adopt

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

// knownHosts is a known_hosts file, which is never written. The zero value knows no host.
type knownHosts struct {
	file  string
	lines []string
	check ssh.HostKeyCallback
}

// readKnownHosts reads file, or else the user's own if there is one.
func readKnownHosts(file string) (knownHosts, error) {
	k := knownHosts{file: file}
	if home, err := os.UserHomeDir(); file == "" && err == nil {
		k.file = filepath.Join(home, ".ssh", "known_hosts")
	}
	content, err := os.ReadFile(k.file)
	if file == "" && errors.Is(err, fs.ErrNotExist) {
		return knownHosts{}, nil
	}
	if err == nil {
		k.lines = strings.Split(string(content), "\n")
		k.check, err = knownhosts.New(k.file)
	}
	if err != nil {
		return k, fmt.Errorf("the known hosts cannot be read: %w; correct the file, or name another with --ssh-known-hosts", err)
	}
	return k, nil
}

// keysOf returns the keys that are known for an address, or else for a name, one a line.
func (k knownHosts) keysOf(address, name string, port int) string {
	// The library tells the keys of a host only when it refuses another.
	nobodys, _ := ssh.NewPublicKey(make(ed25519.PublicKey, ed25519.PublicKeySize))
	var keys []byte
	for _, host := range []string{address, name} {
		refusal, refused := errors.AsType[*knownhosts.KeyError](k.verdict(net.JoinHostPort(host, strconv.Itoa(port)), nobodys))
		if !refused || len(keys) > 0 {
			break
		}
		for _, known := range refusal.Want {
			// The key of a @cert-authority is not the host's own.
			if !strings.HasPrefix(strings.TrimSpace(k.lines[known.Line-1]), "@") {
				keys = append(keys, ssh.MarshalAuthorizedKey(known.Key)...)
			}
		}
	}
	return string(keys)
}

func (k knownHosts) revokes(key ssh.PublicKey) bool {
	return errors.As(k.verdict("", key), new(*knownhosts.RevokedError))
}

func (k knownHosts) verdict(host string, key ssh.PublicKey) error {
	if k.check == nil {
		return nil
	}
	return k.check(host, &net.TCPAddr{}, key)
}
