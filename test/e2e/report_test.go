//go:build e2e && linux

package e2e

import (
	"errors"
	"os"
	"path/filepath"
)

// reportFailure saves what the clusters hold, since they end with the test.
func (s *site) reportFailure() {
	if !s.t.Failed() {
		return
	}
	const workloadKinds = "nodes,pods,events,configmaps"
	const managementKinds = "cluster-api,events"
	workload, workloadErr := s.home.Workstation.Try("kubectl get --all-namespaces --output=yaml " + workloadKinds)
	management, managementErr := s.shell().Try("kubectl get --all-namespaces --output=yaml " + managementKinds)
	summary, summaryErr := s.shell().Try("kubectl get --all-namespaces --output=wide powerhosts,machines,powermachines,pods")
	s.t.Logf("%s\nThe logs and objects are in %s. Errors in collecting them: %v", summary, s.rack.LogDir, errors.Join(
		workloadErr, managementErr, summaryErr,
		os.WriteFile(filepath.Join(s.rack.LogDir, "workload.yaml"), []byte(workload), 0o600),
		os.WriteFile(filepath.Join(s.rack.LogDir, "management.yaml"), []byte(management), 0o600),
	))
}
