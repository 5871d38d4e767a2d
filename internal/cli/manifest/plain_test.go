package manifest

import (
	"math/rand/v2"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"go.yaml.in/yaml/v2"
)

func TestThePlainWayGivesWhatTheEncoderDoes(t *testing.T) {
	g := NewWithT(t)
	pieces := []string{
		"", "a", "Z", "name", "No", "on", "null", "e", "E", "x", "T", "inf", "nan", "0", "1", "59", "2001-12-14", "192.0.2.1",
		"-", "---", "_", ".", "/", ":", "+", "=", " ", "#", "\n", "é", strings.Repeat("long", 40),
	}
	random := rand.New(rand.NewPCG(1, 2))
	word := func(most int) (text string) {
		for range 1 + random.IntN(most) {
			text += pieces[random.IntN(len(pieces))]
		}
		return text
	}
	plain := 0
	for i := range 10000 {
		inner := map[string]any{"address": word(5), "port": int64(i - 5), "Name": "a"}
		switch i % 10 {
		case 0:
			inner[word(2)] = word(1)
		case 1:
			inner["other"] = []any{map[string]any{}, []any{"a"}, true, nil}[random.IntN(4)]
		}
		object := map[string]any{"kind": "PowerHost", "spec": map[string]any{"power": inner}}
		if _, ok := appendPlain(nil, object, ""); ok {
			plain++
		}
		want, err := yaml.Marshal(object)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(marshal(object)).To(BeEquivalentTo(string(want)))
	}
	g.Expect(plain).To(BeNumerically(">", 5000))
}
