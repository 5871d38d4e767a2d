package release

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/x509"
	"debug/elf"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

type tarEntry struct {
	mode    int64
	content []byte
}

func untar(t *testing.T, archive io.Reader, into map[string]tarEntry) {
	t.Helper()
	g := NewWithT(t)
	reader := tar.NewReader(archive)
	for {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return
		}
		g.Expect(err).NotTo(HaveOccurred())
		content, err := io.ReadAll(reader)
		g.Expect(err).NotTo(HaveOccurred())
		into[header.Name] = tarEntry{mode: header.Mode, content: content}
	}
}

// savedImage is an archive in the format of docker save, read without the library that wrote it.
type savedImage struct {
	tags   []string
	files  map[string]tarEntry
	config struct {
		OS, Architecture string
		Config           struct {
			User       string
			Entrypoint []string
		}
	}
}

func loadImage(t *testing.T, path string) savedImage {
	t.Helper()
	g := NewWithT(t)
	archive := map[string]tarEntry{}
	untar(t, strings.NewReader(readFile(t, path)), archive)
	var manifests []struct {
		Config           string
		RepoTags, Layers []string
	}
	g.Expect(json.Unmarshal(archive["manifest.json"].content, &manifests)).To(Succeed())
	g.Expect(manifests).To(HaveLen(1))

	image := savedImage{tags: manifests[0].RepoTags, files: map[string]tarEntry{}}
	g.Expect(json.Unmarshal(archive[manifests[0].Config].content, &image.config)).To(Succeed())
	for _, name := range manifests[0].Layers {
		layer, err := gzip.NewReader(bytes.NewReader(archive[name].content))
		g.Expect(err).NotTo(HaveOccurred())
		untar(t, layer, image.files)
	}
	return image
}

func TestImageIsStaticAndNonRootAndKnowsItsVersion(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	out := t.TempDir()
	// With -trimpath, every dependency would be compiled a second time.
	g.Expect(runMake(t.Context(), "image", "OUT="+out, "VERSION="+nextVersion, "IMAGE="+nextImage, "RELEASE_BUILD_FLAGS=")).Error().NotTo(HaveOccurred())
	image := loadImage(t, filepath.Join(out, "image-"+runtime.GOARCH+".tar"))

	deployed := podOf(t, decode(t, clusterctl(t).must(t, "generate", "provider", "--infrastructure=powerhost:"+nextVersion))).Containers[0]
	g.Expect(image.tags).To(ConsistOf(deployed.Image))
	g.Expect(image.config.Config.Entrypoint).To(Equal(deployed.Command))
	g.Expect(image.config.Config.User).To(Equal("65532:65532"))
	g.Expect(image.config.OS + "/" + image.config.Architecture).To(Equal("linux/" + runtime.GOARCH))
	g.Expect(x509.NewCertPool().AppendCertsFromPEM(image.files["etc/ssl/certs/ca-certificates.crt"].content)).To(BeTrue())

	manager := image.files["manager"]
	g.Expect(manager.mode).To(BeEquivalentTo(0o755))
	binary, err := elf.NewFile(bytes.NewReader(manager.content))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(binary.Section(".interp")).To(BeNil())
	g.Expect(binary.ImportedLibraries()).To(BeEmpty())

	path := filepath.Join(out, "extracted")
	g.Expect(os.WriteFile(path, manager.content, 0o700)).To(Succeed())
	g.Expect(isolated(t, path).must(t, "--version")).To(Equal(nextVersion + "\n"))
}
