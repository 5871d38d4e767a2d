package main

import (
	"fmt"
	"path/filepath"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
)

const providerKustomization = "config/default"

func kustomize(source, dir string) (resmap.ResMap, error) {
	options := krusty.MakeDefaultOptions()
	// As kubectl kustomize orders them: what others depend on comes first.
	options.Reorder = krusty.ReorderOptionLegacy
	// templates/workload-rbac takes one file out of config/rbac.
	options.LoadRestrictions = types.LoadRestrictionsNone
	objects, err := krusty.MakeKustomizer(options).Run(filesys.MakeFsOnDisk(), filepath.Join(source, dir))
	if err != nil {
		return nil, fmt.Errorf("building %s: %w", dir, err)
	}
	return objects, nil
}

func kustomizeToYAML(source, dir string) ([]byte, error) {
	objects, err := kustomize(source, dir)
	if err != nil {
		return nil, err
	}
	return objects.AsYaml()
}
