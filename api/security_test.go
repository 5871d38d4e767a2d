package api_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/yaml"
)

func TestEveryResourceOfTheShippedRolesIsExplained(t *testing.T) {
	g := NewWithT(t)
	page, err := os.ReadFile("../docs/security.md")
	g.Expect(err).NotTo(HaveOccurred())
	paths, err := filepath.Glob("../config/rbac/*.yaml")
	g.Expect(err).NotTo(HaveOccurred())

	var names []string
	for _, path := range paths {
		text, err := os.ReadFile(path)
		g.Expect(err).NotTo(HaveOccurred())
		for document := range strings.SplitSeq(string(text), "\n---\n") {
			var role rbacv1.ClusterRole
			g.Expect(yaml.Unmarshal([]byte(document), &role)).To(Succeed())
			for _, rule := range role.Rules {
				for _, resource := range slices.Concat(rule.Resources, rule.NonResourceURLs) {
					if resource == "*" {
						resource = "*` of `" + rule.APIGroups[0]
					}
					names = append(names, "`"+strings.TrimSuffix(resource, "/status")+"`")
				}
			}
		}
	}
	g.Expect(names).To(ContainElements("`secrets`", "`pods/eviction`"))
	for _, name := range names {
		g.Expect(strings.Contains(string(page), name)).To(BeTrue(), "docs/security.md does not say what %s is for", name)
	}
}
