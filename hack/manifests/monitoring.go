package main

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

const monitoringDir = "config/monitoring"

// The objects that carry the rules and the dashboard, up to where those begin.
const (
	ruleHead = `apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: powerhost
  namespace: powerhost-system
  labels:
    cluster.x-k8s.io/provider: infrastructure-powerhost
spec:
`
	dashboardHead = `apiVersion: v1
kind: ConfigMap
metadata:
  name: powerhost-dashboard
  namespace: powerhost-system
  labels:
    cluster.x-k8s.io/provider: infrastructure-powerhost
data:
  powerhost.json: |
`
)

var (
	lineStart = regexp.MustCompile(`(?m)^(.)`)
	// labelsOfFound matches up to the labels of an object that an operator or a sidecar finds by them.
	labelsOfFound = regexp.MustCompile(`(?s)\nkind: (ServiceMonitor|PrometheusRule|ConfigMap)\n.*?\n  labels:\n`)
)

// monitoringFiles returns the optional files of a release.
func monitoringFiles(source string) (files, error) {
	found := files{}
	for _, name := range []string{"servicemonitor.yaml", "alerts.yaml", "dashboard.json"} {
		content, err := fs.ReadFile(os.DirFS(filepath.Join(source, monitoringDir)), name)
		if err != nil {
			return nil, fmt.Errorf("reading %s: %w", monitoringDir, err)
		}
		found["monitoring-"+name] = content
	}
	found["monitoring-prometheusrule.yaml"] = nest(ruleHead, 2, found["monitoring-alerts.yaml"])
	return found, nil
}

// monitoringTemplate returns the same for the chart, each part under its value.
func monitoringTemplate(source string) ([]byte, error) {
	found, err := monitoringFiles(source)
	if err != nil {
		return nil, err
	}
	template := []byte(chartHeader)
	for _, part := range []struct {
		value    string
		manifest []byte
	}{
		{"serviceMonitor", found["monitoring-servicemonitor.yaml"]},
		{"alerts", found["monitoring-prometheusrule.yaml"]},
		{"dashboard", nest(dashboardHead, 4, found["monitoring-dashboard.json"])},
	} {
		value := ".Values.monitoring." + part.value
		text := labelsOfFound.ReplaceAllString(toTemplate.Replace(string(part.manifest)),
			"${0}    {{- with "+value+".labels }}{{ toYaml . | nindent 4 }}{{ end }}\n")
		template = fmt.Appendf(template, "{{- if %s.enabled }}\n---\n%s{{- end }}\n", value, text)
	}
	return template, nil
}

func nest(head string, indent int, content []byte) []byte {
	return append([]byte(head), lineStart.ReplaceAll(content, []byte(strings.Repeat(" ", indent)+"${1}"))...)
}
