package main

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// krewManifest is the part of krew's kind Plugin that is used.
type krewManifest struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        metav1.ObjectMeta `json:"metadata"`
	Spec            krewSpec          `json:"spec"`
}

type krewSpec struct {
	Version          string         `json:"version"`
	Homepage         string         `json:"homepage"`
	ShortDescription string         `json:"shortDescription"`
	Description      string         `json:"description"`
	Caveats          string         `json:"caveats"`
	Platforms        []krewPlatform `json:"platforms"`
}

// krewPlatform lists no files, so krew installs all of the archive, with the licence that its index demands.
type krewPlatform struct {
	Selector metav1.LabelSelector `json:"selector"`
	URI      string               `json:"uri"`
	SHA256   string               `json:"sha256"`
	Bin      string               `json:"bin"`
}

func newKrewManifest(version, project string) krewManifest {
	return krewManifest{
		TypeMeta: metav1.TypeMeta{APIVersion: "krew.googlecontainertools.github.com/v1alpha2", Kind: "Plugin"},
		Metadata: metav1.ObjectMeta{Name: pluginName},
		Spec: krewSpec{
			Version:          version,
			Homepage:         project,
			ShortDescription: "Wake and sleep hosts with Cluster API",
			Description: `Adopts a running cluster or imports an inventory for the Cluster API provider
powerhost, shows its hosts and the energy that they save, wakes them and puts
them to sleep, and finds faults in the installation.
`,
			Caveats: "For shell completion, put " + pluginShim + " on your PATH:\n" +
				project + "/blob/" + version + "/docs/install.md#the-kubectl-plugin\n",
		},
	}
}
