package kubebin

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	. "github.com/onsi/gomega"
)

func TestOfficialDownloadIsCheckedAndCached(t *testing.T) {
	g := NewWithT(t)
	freshMachine(t)
	server := serve(t, release())

	g.Expect(Fetch(t.Context(), FetchOptions{Micromamba: "micromamba", URL: server.URL})).To(Succeed())

	paths, err := Find()
	g.Expect(err).NotTo(HaveOccurred())
	for _, program := range programs {
		g.Expect(os.ReadFile(paths[program])).To(BeEquivalentTo(content(program)))
	}
	server.Close()
	g.Expect(Fetch(t.Context(), FetchOptions{URL: server.URL})).To(Succeed(), "a second fetch needs no server")
}

func TestBadDownloadLeavesNothingBehind(t *testing.T) {
	last := releasePath(Kubectl)
	for name, tc := range map[string]struct {
		spoil func(files map[string]string)
		want  string
	}{
		"altered program":  {func(files map[string]string) { files[last] += "!" }, "checksum mismatch"},
		"empty checksum":   {func(files map[string]string) { files[last+".sha256"] = "" }, "checksum mismatch"},
		"missing checksum": {func(files map[string]string) { delete(files, last+".sha256") }, "kubectl.sha256: 404"},
		"missing program":  {func(files map[string]string) { delete(files, last) }, "kubectl: 404"},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			freshMachine(t)
			files := release()
			tc.spoil(files)

			g.Expect(Fetch(t.Context(), FetchOptions{URL: serve(t, files).URL})).To(MatchError(ContainSubstring(tc.want)))

			cache, err := cacheDir()
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(filepath.Glob(filepath.Join(filepath.Dir(cache), "*", "*"))).To(BeEmpty())
		})
	}
}

func TestMicromambaIsPreferredToTheDownload(t *testing.T) {
	g := NewWithT(t)
	freshMachine(t)
	micromamba := filepath.Join(t.TempDir(), "micromamba")
	g.Expect(os.WriteFile(micromamba, []byte("#!/bin/sh\necho \"cannot $*\"\nexit 1\n"), 0o700)).To(Succeed())

	err := Fetch(t.Context(), FetchOptions{Micromamba: micromamba, URL: serve(t, release()).URL})

	g.Expect(err).To(MatchError(And(
		ContainSubstring("--override-channels --channel conda-forge kubernetes-server="+Version),
		ContainSubstring("MICROMAMBA= "),
	)))
}

func TestFindPrefersTheVariableThenPathThenTheCache(t *testing.T) {
	g := NewWithT(t)
	freshMachine(t)
	g.Expect(Find()).Error().To(MatchError(ErrNotFetched))

	cache, err := cacheDir()
	g.Expect(err).NotTo(HaveOccurred())
	install(t, cache, programs...)
	t.Setenv("PATH", install(t, t.TempDir(), Kubectl))
	g.Expect(Find()).To(HaveEach(HavePrefix(cache)), "a lone kubectl on PATH is passed over")

	onPath := install(t, t.TempDir(), programs...)
	t.Setenv("PATH", onPath)
	g.Expect(Find()).To(HaveEach(HavePrefix(onPath)))

	named := install(t, t.TempDir(), programs...)
	t.Setenv(DirVariable, named)
	g.Expect(Find()).To(HaveEach(HavePrefix(named)))
}

func TestIncompleteDirectoryNamesWhatIsMissing(t *testing.T) {
	freshMachine(t)
	t.Setenv(DirVariable, install(t, t.TempDir(), APIServer, ControllerManager, Kubectl))

	err := Fetch(t.Context(), FetchOptions{URL: serve(t, release()).URL})

	NewWithT(t).Expect(err).To(MatchError(And(ContainSubstring(DirVariable), ContainSubstring(string(Scheduler)))))
}

// freshMachine hides the programs, the cache and the micromamba of the machine that runs the test.
func freshMachine(t *testing.T) {
	t.Helper()
	for _, variable := range []string{"PATH", "HOME", "XDG_CACHE_HOME"} {
		t.Setenv(variable, t.TempDir())
	}
	t.Setenv(DirVariable, "")
}

func install(t *testing.T, dir string, installed ...Program) string {
	t.Helper()
	g := NewWithT(t)
	g.Expect(os.MkdirAll(dir, 0o700)).To(Succeed())
	for _, program := range installed {
		g.Expect(os.WriteFile(filepath.Join(dir, string(program)), nil, 0o700)).To(Succeed())
	}
	return dir
}

func content(program Program) string {
	return "the bytes of " + string(program)
}

func releasePath(program Program) string {
	return "/v" + Version + "/bin/linux/" + runtime.GOARCH + "/" + string(program)
}

// release returns the files of a release by their URL path.
func release() map[string]string {
	files := map[string]string{}
	for _, program := range programs {
		files[releasePath(program)] = content(program)
		files[releasePath(program)+".sha256"] = fmt.Sprintf("%x", sha256.Sum256([]byte(content(program))))
	}
	files[releasePath(Scheduler)+".sha256"] += "  kube-scheduler\n"
	return files
}

func serve(t *testing.T, files map[string]string) *httptest.Server {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		file, ok := files[r.URL.Path]
		if !ok {
			http.NotFound(w, r)
			return
		}
		_, _ = io.WriteString(w, file)
	}))
	t.Cleanup(server.Close)
	return server
}
