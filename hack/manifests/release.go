package main

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

// providerLabel is the directory that clusterctl expects in a local repository.
const providerLabel = "infrastructure-powerhost"

type release struct {
	source  string
	version string
	image   string
}

func (r release) write(output string) error {
	files, err := r.files()
	if err != nil {
		return err
	}
	return replaceDir(filepath.Join(output, providerLabel, r.version), files)
}

func (r release) files() (files, error) {
	release, err := monitoringFiles(r.source)
	if err != nil {
		return nil, err
	}
	templates, err := filepath.Glob(filepath.Join(r.source, "templates", "*.yaml"))
	if err != nil {
		return nil, err
	}
	for _, path := range append(templates, filepath.Join(r.source, metadataFile)) {
		if release[filepath.Base(path)], err = os.ReadFile(filepath.Clean(path)); err != nil {
			return nil, err
		}
	}
	if err := checkVersion(r.version, release[metadataFile]); err != nil {
		return nil, err
	}
	if err := checkImage(r.image); err != nil {
		return nil, err
	}
	if release["infrastructure-components.yaml"], err = components(r.source, r.image+":"+r.version); err != nil {
		return nil, err
	}
	if release["workload-rbac.yaml"], err = kustomizeToYAML(r.source, "templates/workload-rbac"); err != nil {
		return nil, err
	}
	release["checksums.txt"] = checksums(release)
	return release, nil
}

// checksums has the format of sha256sum.
func checksums(release files) []byte {
	var lines []byte
	for _, name := range slices.Sorted(maps.Keys(release)) {
		lines = fmt.Appendf(lines, "%x  %s\n", sha256.Sum256(release[name]), name)
	}
	return lines
}
