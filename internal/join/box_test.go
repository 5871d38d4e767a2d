package join

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

// shellVariable names another program to be the box's sh. A static busybox is its whole userland.
const shellVariable = "POWERHOST_TEST_SHELL"

// boxSetUp runs in the new namespaces. Of this machine the box sees only /usr, read-only.
const boxSetUp = `set -e
cd "$1"
mkdir -p usr proc dev fake etc run tmp root var/lib
case $2 in
*busybox)
	mkdir bin && cp "$2" bin/busybox
	for applet in $("$2" --list); do [ -e "bin/$applet" ] || ln -s busybox "bin/$applet"; done ;;
*)
	[ -z "$2" ] || ln -s "$2" fake/sh
	for directory in usr bin sbin lib lib64; do
		if [ -L "/$directory" ]; then cp -P "/$directory" .
		elif [ -d "/$directory" ]; then mkdir -p "$directory" && mount --bind -o ro "/$directory" "$directory"; fi
	done ;;
esac
touch dev/null && mount --bind /dev/null dev/null
mount -t proc proc proc
echo first-boot >boot_id && mount --bind boot_id proc/sys/kernel/random/boot_id
echo ready
read -r _
`

// box is a host for the real scripts: a root directory with mount, PID and network namespaces of its own.
type box struct {
	*WithT
	t     *testing.T
	root  string
	enter []string

	mu      sync.Mutex
	scripts [][]byte
}

func newBox(t *testing.T) *box {
	t.Helper()
	t.Parallel()
	b := &box{WithT: NewWithT(t), t: t, root: t.TempDir()}
	b.SetDefaultEventuallyTimeout(time.Minute)
	b.SetDefaultEventuallyPollingInterval(50 * time.Millisecond)

	flags := []string{"--mount", "--pid", "--net", "--fork", "--kill-child"}
	if os.Getuid() != 0 {
		flags, b.enter = append(flags, "--map-root-user"), []string{"--user", "--preserve-credentials"}
	}
	if said, err := exec.CommandContext(t.Context(), "unshare", append(flags, "--mount-proc", "true")...).CombinedOutput(); err != nil {
		t.Skipf("The scripts run only in namespaces, and unshare cannot make them here: %v: %s", err, said)
	}
	holder := exec.CommandContext(context.WithoutCancel(t.Context()), "unshare", append(flags, "sh", "-c", boxSetUp, "sh", b.root, os.Getenv(shellVariable))...)
	holder.Stderr = t.Output()
	stdin, err := holder.StdinPipe()
	b.Expect(err).NotTo(HaveOccurred())
	stdout, err := holder.StdoutPipe()
	b.Expect(err).NotTo(HaveOccurred())
	b.Expect(holder.Start()).To(Succeed())
	// The end of process 1 is the end of all in the box.
	t.Cleanup(func() { _, _ = stdin.Close(), holder.Wait() })
	b.Expect(bufio.NewReader(stdout).ReadString('\n')).To(Equal("ready\n"))

	pid := strconv.Itoa(holder.Process.Pid)
	b.enter = append(b.enter, "--target", pid, "--mount", "--net", "--pid=/proc/"+pid+"/ns/pid_for_children", "chroot", b.root)
	b.write("/etc/passwd", "root:x:0:0::/root:/bin/sh\nops:x:1000:1000::/:/bin/sh\n")
	b.write("/etc/group", "root:x:0:\nops:x:1000:\n")
	b.fake("systemctl", "")
	b.fake("crictl", "")
	b.fake("kubeadm", `mkdir -p /etc/kubernetes; case $1 in
join) cp "$3" /etc/kubernetes/bootstrap-kubelet.conf; echo credentials >/etc/kubernetes/kubelet.conf ;;
reset) rm -f /etc/kubernetes/*.conf ;;
esac`)
	return b
}

// RunAsRoot hides SSH_CONNECTION from the script as sudo does.
func (b *box) RunAsRoot(ctx context.Context, script []byte) (string, error) {
	b.mu.Lock()
	b.scripts = append(b.scripts, script)
	b.mu.Unlock()
	command := exec.CommandContext(ctx, "nsenter", b.enter...)
	command.Args = append(command.Args, "sh", "-c", "env -u SSH_CONNECTION sh; exit")
	command.Env = []string{"PATH=/fake:/usr/sbin:/usr/bin:/sbin:/bin", "SSH_CONNECTION=192.0.2.1 50000 192.0.2.77 22"}
	command.Stdin = bytes.NewReader(script)
	var stderr bytes.Buffer
	command.Stderr = &stderr
	stdout, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("%w: %s", err, &stderr)
	}
	return string(stdout), nil
}

func (b *box) sh(script string) string {
	b.t.Helper()
	stdout, err := b.RunAsRoot(b.t.Context(), []byte(script))
	b.Expect(err).NotTo(HaveOccurred())
	return strings.TrimSpace(stdout)
}

func (b *box) path(name string) string { return filepath.Join(b.root, name) }

func (b *box) write(name, content string) {
	b.t.Helper()
	b.Expect(os.MkdirAll(filepath.Dir(b.path(name)), 0o700)).To(Succeed())
	b.Expect(os.WriteFile(b.path(name), []byte(content), 0o600)).To(Succeed())
}

// read returns nothing for a file that is not there.
func (b *box) read(name string) string {
	content, _ := os.ReadFile(b.path(name))
	return string(content)
}

// fake installs a program that notes its calls in /calls.
func (b *box) fake(name, body string) {
	b.t.Helper()
	// A file that this process had open for writing may be busy in a parallel test's child.
	b.sh(fmt.Sprintf("cat >/fake/%[1]s <<'END'\n#!/bin/sh\necho \"%[1]s $*\" >>/calls\n%s\nEND\nchmod +x /fake/%[1]s", name, body))
}

// holding returns the files that contain text.
func (b *box) holding(text string) []string {
	return strings.Fields(b.sh("grep -rlF '" + text + "' /etc /run /var /tmp /root; true"))
}

// commandLines leaves out the set-up, which is process 1.
func (b *box) commandLines() string {
	return b.sh(`cat /proc/[2-9]/cmdline /proc/[1-9][0-9]*/cmdline 2>/dev/null | tr '\0' ' '`)
}

func (b *box) advance(run Run) func() (Progress, error) {
	return func() (Progress, error) { return Advance(b.t.Context(), b, run) }
}

func (b *box) finish(run Run) (progress Progress) {
	b.t.Helper()
	b.Eventually(func() Phase {
		var err error
		progress, err = b.advance(run)()
		b.Expect(err).NotTo(HaveOccurred())
		return progress.Phase
	}).ShouldNot(Equal(Running))
	return progress
}
