package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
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
func takePicture(ctx context.Context, l *lab.Lab, out io.Writer, path string) error {
	fmt.Fprintf(out, "\n== In %s: kubectl powerhost status\n", pictureAfter)
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(pictureAfter):
	}
	cmd := l.Plugin(ctx, "status", "-n", namespace)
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
		return fmt.Errorf("kubectl powerhost status: %w\n%s", err, shown)
	}
	picture := renderSVG("$ kubectl powerhost status -n " + namespace + "\n" + strings.ReplaceAll(string(shown), "\r", ""))
	fmt.Fprintln(out, "Writing", path)
	return os.WriteFile(path, []byte(picture), 0o644)
}
