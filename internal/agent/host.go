package agent

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/hostcmd"
)

// usualPath follows the PATH of process 1, which often has none. The last is NixOS's.
const usualPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/run/current-system/sw/bin"

var errNoProgram = errors.New("it is not installed")

// Host is the machine that the agent's pod runs on.
type Host struct {
	// Root is where its root directory shows.
	Root string
	// Exec runs a program, given by its path within Root. An error means that it did not start.
	Exec func(ctx context.Context, program string, args, env []string) (Exit, error)
	// Slept returns how long the machine has been suspended since it booted.
	Slept func() time.Duration
	// WakeOn reads the setting of a card.
	WakeOn func(card string) (hostcmd.WakeOn, error)
}

// Exit is how a program ended.
type Exit struct {
	// Status is as a shell gives it: 128 and the signal for a program that was killed.
	Status int
	Output string
}

func (h Host) read(name string) (string, error) {
	content, err := os.ReadFile(filepath.Clean(filepath.Join(h.Root, name)))
	return strings.TrimSpace(string(content)), err
}

func (h Host) path() string {
	environ, _ := h.read("/proc/1/environ")
	for variable := range strings.SplitSeq(environ, "\x00") {
		if path, ok := strings.CutPrefix(variable, "PATH="); ok {
			return path + ":" + usualPath
		}
	}
	return usualPath
}

// run tries each directory in turn. Looking first would not do: from outside the
// root, an absolute symbolic link leads into the pod's own files.
func (h Host) run(ctx context.Context, name string, args ...string) (Exit, error) {
	path := h.path()
	// A systemctl that believes itself in a chroot does nothing, and reports success.
	env := []string{"PATH=" + path, "LC_ALL=C", "SYSTEMD_IGNORE_CHROOT=1"}
	for _, dir := range filepath.SplitList(path) {
		if !filepath.IsAbs(dir) {
			continue
		}
		if exit, err := h.Exec(ctx, filepath.Join(dir, name), args, env); !errors.Is(err, os.ErrNotExist) {
			return exit, err
		}
	}
	return Exit{}, errNoProgram
}

// list returns a listing of files, such as hostcmd.InterfaceFiles.
func (h Host) list(patterns string) string {
	var listing strings.Builder
	for pattern := range strings.FieldsSeq(patterns) {
		matches, _ := filepath.Glob(filepath.Join(h.Root, pattern))
		for _, match := range matches {
			name := strings.TrimPrefix(match, filepath.Clean(h.Root))
			content, _ := h.read(name)
			for line := range strings.Lines(content) {
				fmt.Fprintf(&listing, "%s:%s\n", name, strings.TrimSpace(line))
			}
		}
	}
	return listing.String()
}
