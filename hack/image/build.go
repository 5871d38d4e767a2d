package main

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"os"
	"strings"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// epoch stands for every time in an image, to make it reproducible.
var epoch = time.Unix(0, 0).UTC()

// recipe is what the images of all architectures share.
type recipe struct {
	path   string
	user   string
	labels map[string]string
	// loader lets in a program that needs this machine's dynamic loader, as a position-independent Go program does.
	loader bool
}

func (r recipe) build(programFile string) (v1.Image, error) {
	program, err := os.ReadFile(programFile) //nolint:gosec // Packing the file that the user names is the job.
	if err != nil {
		return nil, err
	}
	needs, err := needsOf(program)
	if err != nil {
		return nil, err
	}
	if needs.loader != "" && !r.loader {
		return nil, errors.New("dynamically linked, and the image has no C library; build it with CGO_ENABLED=0")
	}
	// A layer of their own, which nodes keep from one release to the next.
	rootsLayer, err := layerOf(rootsPath, 0o644, roots())
	if err != nil {
		return nil, err
	}
	programLayer, err := layerOf(r.path, 0o755, program)
	if err != nil {
		return nil, err
	}
	layers := []v1.Layer{rootsLayer, programLayer}
	if needs.loader != "" {
		loader, err := os.ReadFile(needs.loader)
		if err != nil {
			return nil, err
		}
		loaderLayer, err := layerOf(needs.loader, 0o755, loader)
		if err != nil {
			return nil, err
		}
		layers = append(layers, loaderLayer)
	}

	base := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	base, err = mutate.ConfigFile(base, &v1.ConfigFile{
		OS:           "linux",
		Architecture: needs.architecture,
		Created:      v1.Time{Time: epoch},
		RootFS:       v1.RootFS{Type: "layers"},
		Config:       v1.Config{Entrypoint: []string{r.path}, User: r.user, WorkingDir: "/", Labels: r.labels},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(base, layers...)
}

// layerOf returns a layer with one file, owned by root, and the directories that lead to it.
func layerOf(path string, mode int64, content []byte) (v1.Layer, error) {
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	name := strings.TrimPrefix(path, "/")
	for i, char := range name {
		if char != '/' {
			continue
		}
		if err := w.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: name[:i+1], Mode: 0o755, ModTime: epoch}); err != nil {
			return nil, err
		}
	}
	if err := w.WriteHeader(&tar.Header{Typeflag: tar.TypeReg, Name: name, Mode: mode, Size: int64(len(content)), ModTime: epoch}); err != nil {
		return nil, err
	}
	if _, err := w.Write(content); err != nil {
		return nil, err
	}
	if err := w.Close(); err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(archive.Bytes())), nil }
	return tarball.LayerFromOpener(open, tarball.WithMediaType(types.OCILayer), tarball.WithCompressedCaching)
}
