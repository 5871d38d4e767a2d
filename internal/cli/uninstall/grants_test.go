package uninstall

import (
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/yaml"
)

func TestEveryObjectOfTheReleasesFilesIsTakenAway(t *testing.T) {
	known := slices.Concat(workloadGrants, autoscalerIn("${NAMESPACE:=default}"))
	for _, file := range []string{"node-pods.yaml", "kubeadm-join-rbac.yaml", "cluster-autoscaler.yaml"} {
		g := NewWithT(t)
		text, err := os.ReadFile("../../../templates/" + file)
		g.Expect(err).NotTo(HaveOccurred())
		for decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(string(text))); ; {
			var object metav1.PartialObjectMetadata
			err := decoder.Decode(&object)
			if errors.Is(err, io.EOF) {
				break
			}
			g.Expect(err).NotTo(HaveOccurred())
			if object.Kind != "" {
				g.Expect(known).To(ContainElement(BeElementOf(ref{object.APIVersion, object.Kind, object.Namespace, object.Name}, ref{"v1", "Namespace", "", object.Namespace})), file)
			}
		}
	}
}
