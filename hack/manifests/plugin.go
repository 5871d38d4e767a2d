package main

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

const (
	pluginName    = "powerhost"
	pluginProgram = "kubectl-" + pluginName
	pluginShim    = "kubectl_complete-" + pluginName
)

var platformName = regexp.MustCompile(`^[a-z]+-[a-z0-9]+$`)

// pluginRelease packs programs that are already built.
type pluginRelease struct {
	source, version, project string
	// platforms are spelled <os>-<arch>.
	platforms []string
}

// write keeps out of the clusterctl repository. No name is also there, since a GitHub release has no folders.
func (p pluginRelease) write(output string) error {
	p.project = strings.TrimSuffix(p.project, "/")
	if err := p.check(); err != nil {
		return err
	}
	release, manifest := files{}, newKrewManifest(p.version, p.project)
	for _, platform := range slices.Compact(slices.Sorted(slices.Values(p.platforms))) {
		goos, arch, _ := strings.Cut(platform, "-")
		program, shim, extension, pack := pluginProgram, pluginShim, "tar.gz", packTar
		if goos == "windows" {
			program, shim, extension, pack = program+".exe", shim+".cmd", "zip", packZip
		}
		archive, err := pack([]member{
			{"LICENSE", filepath.Join(p.source, "LICENSE"), 0o644},
			{program, filepath.Join(output, platform, pluginProgram), 0o755},
			{shim, filepath.Join(p.source, "cmd", pluginProgram, shim), 0o755},
		})
		if err != nil {
			return fmt.Errorf("packing the plugin for %s: %w", platform, err)
		}
		name := fmt.Sprintf("%s_%s_%s_%s.%s", pluginProgram, p.version, goos, arch, extension)
		release[name] = archive
		manifest.Spec.Platforms = append(manifest.Spec.Platforms, krewPlatform{
			Selector: metav1.LabelSelector{MatchLabels: map[string]string{"os": goos, "arch": arch}},
			URI:      p.project + "/releases/download/" + p.version + "/" + name,
			SHA256:   fmt.Sprintf("%x", sha256.Sum256(archive)),
			Bin:      program,
		})
	}
	// krew wants the file named after the plugin.
	var err error
	if release[pluginName+".yaml"], err = yaml.Marshal(manifest); err != nil {
		return err
	}
	release[pluginProgram+"_checksums.txt"] = checksums(release)
	return replaceDir(filepath.Join(output, "plugin", p.version), release)
}

func (p pluginRelease) check() error {
	metadata, err := os.ReadFile(filepath.Join(p.source, metadataFile))
	if err != nil {
		return err
	}
	if err := checkVersion(p.version, metadata); err != nil {
		return err
	}
	if project, err := url.Parse(p.project); err != nil || project.Scheme != "https" || project.Host == "" || project.User != nil {
		return errors.New("the project's URL must look like https://github.com/owner/name")
	}
	if len(p.platforms) == 0 {
		return errors.New("name at least one platform, such as linux-amd64")
	}
	for _, platform := range p.platforms {
		if !platformName.MatchString(platform) {
			return fmt.Errorf("a platform must look like linux-amd64, not %q", platform)
		}
	}
	return nil
}
