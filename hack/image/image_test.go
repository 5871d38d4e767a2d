package main

import (
	"archive/tar"
	"bytes"
	"debug/elf"
	"encoding/binary"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/validate"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// writeProgram writes the headers of a Linux program, which spares the tests a cross-compilation.
func writeProgram(t *testing.T, machine elf.Machine, segment elf.ProgType) string {
	t.Helper()
	return writeSegment(t, machine, segment, "/lib/ld.so\x00")
}

func writeSegment(t *testing.T, machine elf.Machine, segment elf.ProgType, content string) string {
	t.Helper()
	header := elf.Header64{
		Type: uint16(elf.ET_EXEC), Machine: uint16(machine), Version: uint32(elf.EV_CURRENT),
		Ehsize: 64, Phoff: 64, Phentsize: 56, Phnum: 1,
	}
	copy(header.Ident[:], elf.ELFMAG+"\x02\x01\x01")
	var program bytes.Buffer
	check(t, binary.Write(&program, binary.LittleEndian, header))
	check(t, binary.Write(&program, binary.LittleEndian, elf.Prog64{Type: uint32(segment), Off: 64 + 56, Filesz: uint64(len(content))})) //nolint:gosec // Segment types are small.
	program.WriteString(content)
	path := filepath.Join(t.TempDir(), "program")
	check(t, os.WriteFile(path, program.Bytes(), 0o600))
	return path
}

func saving(t *testing.T, programs ...string) options {
	return options{
		recipe:   recipe{path: "/usr/bin/app", user: "1:2", labels: map[string]string{"a": "1", "b": "2"}},
		tag:      "example.com/app:v1",
		output:   filepath.Join(t.TempDir(), "image.tar"),
		programs: programs,
	}
}

// pushing returns options that push to a registry on loopback, which takes writes only with the password of docker login.
func pushing(t *testing.T, programs ...string) options {
	t.Helper()
	store := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); (r.Method != http.MethodGet || r.URL.Path == "/v2/") && user+":"+password != "user:secret" {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		store.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	address := server.Listener.Addr().String()
	logIn(t, address, "secret")

	o := saving(t, programs...)
	o.output, o.push, o.tag = "", true, address+"/app:v1"
	return o
}

func logIn(t *testing.T, address, password string) {
	t.Helper()
	dir := t.TempDir()
	t.Setenv("DOCKER_CONFIG", dir)
	config := `{"auths": {"` + address + `": {"username": "user", "password": "` + password + `"}}}`
	check(t, os.WriteFile(filepath.Join(dir, "config.json"), []byte(config), 0o600))
}

func TestSavedImageFollowsTheRecipe(t *testing.T) {
	o := saving(t, writeProgram(t, elf.EM_AARCH64, elf.PT_LOAD))
	check(t, run(t.Context(), o))

	tag, err := name.NewTag(o.tag)
	check(t, err)
	image, err := tarball.ImageFromPath(o.output, &tag)
	check(t, err)
	check(t, validate.Image(image))
	file, err := image.ConfigFile()
	check(t, err)
	if got := strings.Join(append([]string{file.Platform().String(), file.Config.User}, file.Config.Entrypoint...), " "); got != "linux/arm64 1:2 /usr/bin/app" {
		t.Errorf("platform, user and entrypoint are %q", got)
	}
	if !maps.Equal(file.Config.Labels, o.recipe.labels) {
		t.Errorf("labels are %v", file.Config.Labels)
	}
}

func TestLoaderIsPackedAtThePathThatTheProgramNames(t *testing.T) {
	loader := filepath.Join(t.TempDir(), "ld.so")
	check(t, os.WriteFile(loader, []byte("the loader"), 0o600))
	o := saving(t, writeSegment(t, elf.EM_X86_64, elf.PT_INTERP, loader+"\x00"))
	o.recipe.loader = true
	check(t, run(t.Context(), o))

	image, err := tarball.ImageFromPath(o.output, nil)
	check(t, err)
	for files := tar.NewReader(mutate.Extract(image)); ; {
		header, err := files.Next()
		check(t, err)
		if "/"+header.Name != loader {
			continue
		}
		content, err := io.ReadAll(files)
		check(t, err)
		if string(content) != "the loader" || header.Mode != 0o755 {
			t.Errorf("the loader has mode %o and holds %q", header.Mode, content)
		}
		return
	}
}

func TestSameProgramGivesTheSameBytes(t *testing.T) {
	var archives [2][]byte
	for i := range archives {
		o := saving(t, writeProgram(t, elf.EM_X86_64, elf.PT_LOAD))
		check(t, run(t.Context(), o))
		var err error
		archives[i], err = os.ReadFile(o.output)
		check(t, err)
	}
	if !bytes.Equal(archives[0], archives[1]) {
		t.Error("two archives of one program differ")
	}
}

func TestEachArchitecturePullsItsOwnImage(t *testing.T) {
	o := pushing(t, writeProgram(t, elf.EM_X86_64, elf.PT_LOAD), writeProgram(t, elf.EM_AARCH64, elf.PT_LOAD))
	check(t, run(t.Context(), o))

	tag, err := name.NewTag(o.tag)
	check(t, err)
	index, err := remote.Index(tag)
	check(t, err)
	check(t, validate.Index(index))
	for _, architecture := range []string{"amd64", "arm64"} {
		image, err := remote.Image(tag, remote.WithPlatform(v1.Platform{OS: "linux", Architecture: architecture}))
		check(t, err)
		file, err := image.ConfigFile()
		check(t, err)
		if file.Architecture != architecture {
			t.Errorf("%s pulled an image for %s", architecture, file.Architecture)
		}
	}
}

func TestMistakesAreRefused(t *testing.T) {
	static := writeProgram(t, elf.EM_X86_64, elf.PT_LOAD)
	changed := func(o options, change func(*options)) options {
		change(&o)
		return o
	}
	wrongPassword := pushing(t, static)
	logIn(t, strings.TrimSuffix(wrongPassword.tag, "/app:v1"), "wrong")

	for want, o := range map[string]options{
		"dynamically linked":      saving(t, writeProgram(t, elf.EM_X86_64, elf.PT_INTERP)),
		"neither amd64 nor arm64": saving(t, writeProgram(t, elf.EM_RISCV, elf.PT_LOAD)),
		"not a Linux program":     saving(t, "go.mod"),
		"name a program":          saving(t),
		"takes one program":       saving(t, static, static),
		"absolute path":           changed(saving(t, static), func(o *options) { o.recipe.path = "app" }),
		"registry/repository:tag": changed(saving(t, static), func(o *options) { o.tag = "app:v1" }),
		"either -output or -push": changed(saving(t, static), func(o *options) { o.output = "" }),
		"two programs are built":  changed(wrongPassword, func(o *options) { o.programs = []string{static, static} }),
		"401 Unauthorized":        wrongPassword,
	} {
		t.Run(want, func(t *testing.T) {
			if err := run(t.Context(), o); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got the error %v", err)
			}
			if _, err := os.Stat(o.output); err == nil {
				t.Error("an image was written")
			}
		})
	}
}
