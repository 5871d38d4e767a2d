package inventory

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func TestALargeListIsReadItemByItemAndKeepsItsLines(t *testing.T) {
	const servers = 40
	padding := strings.Repeat("x", 2*maxDocument/servers)
	const asYAML = "- apiVersion: bare-metal.io/v1\n  kind: Server\n# A comment\n\n  metadata: {name: h%d, annotations: {a: %s}}\n  spec: {control: {wol: {address: h%[1]d, macAddress: '02:00:00:00:aa:%02[1]x'}}}\n"
	const asJSON = `{"apiVersion": "bare-metal.io/v1", "kind": "Server",` + "\n" +
		`"metadata": {"name": "h%d", "annotations": {"a": "\/%s"}}, "spec": {"control": {"wol": {"address": "h%[1]d", "macAddress": "02:00:00:00:aa:%02[1]x"}}}}`
	for name, form := range map[string]struct{ head, item, between, tail string }{
		"as kubectl prints it": {"apiVersion: v1\nitems:\n", asYAML, "", "kind: List\nmetadata: {}\n"},
		"set in, from Windows": {"apiVersion: v1\r\nkind: List\r\nitems:\r\n", "  " + strings.ReplaceAll(strings.TrimSpace(asYAML), "\n", "\r\n  ") + "\r\n", "", ""},
		"JSON":                 {`{"apiVersion": "v1", "metadata": {"items": []}, "items": [` + "\n", asJSON, ",\n", `], "kind": "List"}`},
		"an array":             {"[", asJSON, ",", "]"},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			var items []string
			for i := range servers {
				items = append(items, fmt.Sprintf(form.item, i, padding))
			}
			text := form.head + strings.Join(items, form.between) + form.tail
			g.Expect(pieces(text)).To(HaveLen(1 + servers))
			hosts, _ := imported(t, text).objects(t)
			g.Expect(hosts).To(HaveLen(servers))

			above, _, _ := strings.Cut(text, "aa:21")
			g.Expect(try(t, strings.Replace(text, "aa:21", "aa:zz", 1)).err).To(MatchError(ContainSubstring("line %d: spec.control.wol.macAddress", strings.Count(above, "\n")+1)))
		})
	}
}

func TestADocumentThatCannotBeCutIsRefusedWhole(t *testing.T) {
	text := "{apiVersion: v1, kind: List, items: [" + strings.Repeat("{}, ", maxDocument/4) + "]}"
	NewWithT(t).Expect(try(t, text).err).To(MatchError(ContainSubstring("too large to read; give a List as kubectl prints it")))
}
