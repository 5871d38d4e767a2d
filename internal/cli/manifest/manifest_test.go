package manifest

import (
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/plugin"
)

func TestValuesAndCommentsStayText(t *testing.T) {
	for _, text := range []string{"on", "null", "007", "1e3", "001122334455", "10:11:22:33:44:55", "2001-12-14", "a\n---\nkind: Pod", "a\u2028b: c\rd: e"} {
		g, want := NewWithT(t), &corev1.ConfigMap{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"}, Data: map[string]string{"key": text}}
		var out strings.Builder
		g.Expect(Print(&out, plugin.YAML, slices.Values([]Document{{Comment: text, Object: want}}))).To(Succeed())
		got := &corev1.ConfigMap{}
		g.Expect(yaml.UnmarshalStrict([]byte(out.String()), got)).To(Succeed())
		g.Expect(got).To(Equal(want))
	}
}
