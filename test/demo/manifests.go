package main

import (
	_ "embed"
	"strings"
	"text/template"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim"
)

//go:embed manifests.yaml.tmpl
var manifestsTemplate string

func renderManifests(hosts []*sim.Host, password string) (string, error) {
	parsed, err := template.New("manifests").Parse(manifestsTemplate)
	if err != nil {
		return "", err
	}
	var manifests strings.Builder
	err = parsed.Execute(&manifests, struct {
		Namespace, Pool, Password string
		Hosts                     []*sim.Host
	}{namespace, poolName, password, hosts})
	return manifests.String(), err
}
