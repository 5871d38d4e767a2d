package kubebin

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// FetchOptions say where Fetch gets the programs.
type FetchOptions struct {
	// Micromamba is the name or path of micromamba. If it exists, the programs come from conda-forge.
	Micromamba string
	// URL is the base of the official releases, or of a mirror. It serves when there is no micromamba.
	URL string
	// Progress, if set, gets a line for each slow step.
	Progress io.Writer
	// Extra are wanted besides the programs that every lab runs.
	Extra []Program
}

// Fetch puts the programs in the user's cache directory, unless Find already finds them.
func Fetch(ctx context.Context, opts FetchOptions) error {
	if _, err := Find(opts.Extra...); !errors.Is(err, ErrNotFetched) {
		return err
	}
	if opts.Progress == nil {
		opts.Progress = io.Discard
	}
	cache, err := cacheDir()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(cache, 0o750); err != nil {
		return err
	}

	// Programs enter the cache by rename, so an interrupted or concurrent fetch never leaves half of one.
	staging, err := os.MkdirTemp(filepath.Dir(cache), "fetch-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(staging) }()

	fetch := downloadRelease
	if _, err := exec.LookPath(opts.Micromamba); err == nil {
		fetch = installFromCondaForge
	}
	fetched, err := fetch(ctx, opts, staging)
	if err != nil {
		return err
	}
	for _, program := range slices.Concat(programs, opts.Extra) {
		if err := os.Rename(filepath.Join(fetched, string(program)), filepath.Join(cache, string(program))); err != nil {
			return err
		}
	}
	fmt.Fprintf(opts.Progress, "Cached in %s\n", cache)
	return nil
}

// installFromCondaForge returns the directory under staging that holds the programs.
func installFromCondaForge(ctx context.Context, opts FetchOptions, staging string) (string, error) {
	fmt.Fprintf(opts.Progress, "Installing Kubernetes %s from conda-forge\n", Version)
	prefix := filepath.Join(staging, "env")
	out, err := exec.CommandContext(ctx, opts.Micromamba, "create", "--yes", "--quiet", "--prefix", prefix,
		"--override-channels", "--channel", "conda-forge",
		"kubernetes-server="+Version, "kubernetes-client="+Version).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("micromamba failed (give make MICROMAMBA= to use the official download instead): %w\n%s", err, out)
	}
	return filepath.Join(prefix, "bin"), nil
}

// downloadRelease returns the directory under staging that holds the programs.
func downloadRelease(ctx context.Context, opts FetchOptions, staging string) (string, error) {
	for _, program := range slices.Concat(programs, opts.Extra) {
		url := fmt.Sprintf("%s/v%s/bin/linux/%s/%s", strings.TrimSuffix(opts.URL, "/"), Version, runtime.GOARCH, program)
		fmt.Fprintf(opts.Progress, "Downloading %s\n", url)
		if err := downloadProgram(ctx, url, filepath.Join(staging, string(program))); err != nil {
			return "", fmt.Errorf("downloading %s (try again, or set KUBE_DOWNLOAD_URL or %s): %w", program, DirVariable, err)
		}
	}
	return staging, nil
}

func downloadProgram(ctx context.Context, url, path string) error {
	var published strings.Builder
	if err := get(ctx, url+".sha256", &published); err != nil {
		return err
	}
	// Mirrors made with sha256sum put the file name after the sum.
	want, _, _ := strings.Cut(strings.TrimSpace(published.String()), " ")

	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o750) //nolint:gosec // A program must be executable.
	if err != nil {
		return err
	}
	hash := sha256.New()
	if err := errors.Join(get(ctx, url, io.MultiWriter(file, hash)), file.Close()); err != nil {
		return err
	}
	if got := hex.EncodeToString(hash.Sum(nil)); !strings.EqualFold(got, want) {
		return fmt.Errorf("checksum mismatch: %s has SHA-256 %s, but %.64q is published", url, got, want)
	}
	return nil
}

func get(ctx context.Context, url string, to io.Writer) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, http.NoBody)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", url, response.Status)
	}
	_, err = io.Copy(to, response.Body)
	return err
}
