package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/creack/pty"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/lab"
)

const (
	// pictureAfter lets the sleeping hosts save something.
	pictureAfter   = time.Minute
	pictureColumns = 100
)

// takePicture writes what kubectl powerhost status shows on a terminal.
func takePicture(ctx context.Context, l *lab.Lab, out io.Writer, folder string) error {
	fmt.Fprintf(out, "\n== In %s: kubectl powerhost status\n", pictureAfter)
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(pictureAfter):
	}
	return photograph(ctx, l, out, filepath.Join(folder, "status.svg"), "", "status", "-n", namespace)
}

// takeEstimate writes what kubectl powerhost estimate makes of a trace.
func takeEstimate(ctx context.Context, l *lab.Lab, out io.Writer, folder, trace string) error {
	return photograph(ctx, l, out, filepath.Join(folder, "estimate.svg"), filepath.Dir(trace),
		"estimate", "--trace", filepath.Base(trace), "--hosts", "12", "--idle-watts", "150", "--asleep-watts", "8")
}

// progress is what a line has before it is wiped.
var progress = regexp.MustCompile(`.*\r\x1b\[K`)

// photograph runs the plugin on a terminal, in a directory.
func photograph(ctx context.Context, l *lab.Lab, out io.Writer, path, dir string, args ...string) error {
	cmd, typed := l.Plugin(ctx, args...), "kubectl powerhost "+strings.Join(args, " ")
	cmd.Dir = dir
	cmd.Env = append(slices.DeleteFunc(cmd.Env, func(entry string) bool { return strings.HasPrefix(entry, "NO_COLOR=") }), "TERM=xterm")
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 50, Cols: pictureColumns})
	if err != nil {
		return fmt.Errorf("running the plugin on a terminal: %w", err)
	}
	defer terminal.Close()
	shown, err := io.ReadAll(terminal)
	// That is how Linux ends a terminal whose program has gone.
	if errors.Is(err, syscall.EIO) {
		err = nil
	}
	if err := errors.Join(err, cmd.Wait()); err != nil {
		return fmt.Errorf("%s: %w\n%s", typed, err, shown)
	}
	picture := renderSVG("$ " + typed + "\n" + strings.ReplaceAll(progress.ReplaceAllString(string(shown), ""), "\r", ""))
	fmt.Fprintln(out, "Writing", path)
	return os.WriteFile(path, []byte(picture), 0o644)
}
