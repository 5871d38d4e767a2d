package api_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/yaml"
)

// released lists what the released CRDs store, and what they refuse.
const released = "testdata/released-schema.tsv"

var release = flag.Bool("release", false, "Write today's CRDs to "+released)

// schema holds the constraints of each field, by its path and their names.
type schema map[string]map[string]string

func TestCRDsRejectAndDropNothingThatWasStored(t *testing.T) {
	g := NewWithT(t)
	today := flatten(readCRDs(g))
	if *release {
		g.Expect(os.WriteFile(released, []byte(today.String()), 0o644)).To(Succeed())
	}
	text, err := os.ReadFile(released)
	g.Expect(err).NotTo(HaveOccurred())
	before := parse(string(text))
	g.Expect(before).To(HaveKey("PowerHostRecord/v1alpha1.spec.node.labels[*]"))
	g.Expect(breaks(before, today)).To(BeEmpty(), "See Compatibility in docs/development.md.")
}

func TestEachKindOfBreakIsFound(t *testing.T) {
	type props = apiextensionsv1.JSONSchemaProps
	field := func(name string, edit func(*props)) func(*props) {
		return func(spec *props) {
			property := spec.Properties[name]
			edit(&property)
			spec.Properties[name] = property
		}
	}
	for name, test := range map[string]struct {
		change func(spec *props)
		want   string
	}{
		"a field is removed":     {func(spec *props) { delete(spec.Properties, "priority") }, "priority is gone"},
		"a field is required":    {func(spec *props) { spec.Required = append(spec.Required, "mode") }, "required mode"},
		"a type changes":         {field("priority", func(p *props) { p.Type = "string" }), "type"},
		"a value is removed":     {field("mode", func(p *props) { p.Enum = p.Enum[1:] }), "enum"},
		"a maximum falls":        {field("address", func(p *props) { p.MaxLength = new(int64(9)) }), "maxLength"},
		"a minimum appears":      {field("priority", func(p *props) { p.Minimum = new(-5.) }), "minimum"},
		"a pattern changes":      {field("nodeName", func(p *props) { p.Pattern = "^a" }), "pattern"},
		"a rule appears":         {func(spec *props) { spec.XValidations[0].Rule = "has(self.mode)" }, "rule has(self.mode)"},
		"a bound is excluded":    {field("priority", func(p *props) { p.ExclusiveMinimum = true }), "exclusiveMinimum"},
		"a choice appears":       {func(spec *props) { spec.OneOf = []props{{Required: []string{"mode"}}} }, "oneOf"},
		"a field is added":       {field("new", func(p *props) { p.Type, p.Required = "object", []string{"x"} }), ""},
		"a value is added":       {field("mode", func(p *props) { p.Enum = append(p.Enum, apiextensionsv1.JSON{Raw: []byte(`"New"`)}) }), ""},
		"a maximum rises":        {field("address", func(p *props) { p.MaxLength = new(int64(999)) }), ""},
		"a constraint is lifted": {func(spec *props) { spec.Required, spec.XValidations = nil, nil }, ""},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			crds := readCRDs(g)
			before := flatten(crds)
			field("spec", test.change)(crds["PowerHost/v1alpha1"])
			if found := breaks(before, flatten(crds)); test.want == "" {
				g.Expect(found).To(BeEmpty())
			} else {
				g.Expect(found).To(ConsistOf(ContainSubstring(test.want)))
			}
		})
	}
}

// readCRDs returns the schema of each kind and version that is served.
func readCRDs(g Gomega) map[string]*apiextensionsv1.JSONSchemaProps {
	paths, err := filepath.Glob("../config/crd/bases/*.yaml")
	g.Expect(err).NotTo(HaveOccurred())
	all := map[string]*apiextensionsv1.JSONSchemaProps{}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		g.Expect(err).NotTo(HaveOccurred())
		var crd apiextensionsv1.CustomResourceDefinition
		g.Expect(yaml.Unmarshal(text, &crd)).To(Succeed())
		for _, version := range crd.Spec.Versions {
			g.Expect(crd.Spec.Scope).To(Equal(apiextensionsv1.NamespaceScoped), "a CRD's scope cannot be changed")
			if version.Served {
				all[crd.Spec.Names.Kind+"/"+version.Name] = version.Schema.OpenAPIV3Schema
			}
		}
	}
	return all
}

func flatten(crds map[string]*apiextensionsv1.JSONSchemaProps) schema {
	s := schema{}
	for name, root := range crds {
		s.add(name, root)
	}
	return s
}

func (s schema) add(path string, p *apiextensionsv1.JSONSchemaProps) {
	constraints := map[string]string{
		"type": p.Type, "format": p.Format, "pattern": p.Pattern,
		"listType": ptr.Deref(p.XListType, ""), "listKeys": strings.Join(p.XListMapKeys, ","),
		"minimum": text(p.Minimum), "minLength": text(p.MinLength), "minItems": text(p.MinItems), "minProperties": text(p.MinProperties),
		"maximum": text(p.Maximum), "maxLength": text(p.MaxLength), "maxItems": text(p.MaxItems), "maxProperties": text(p.MaxProperties),
		"preserveUnknown": text(p.XPreserveUnknownFields), "nullable": text(&p.Nullable),
	}
	// Any change to these counts as a break.
	opaque, _ := json.Marshal(apiextensionsv1.JSONSchemaProps{
		ExclusiveMinimum: p.ExclusiveMinimum, ExclusiveMaximum: p.ExclusiveMaximum, MultipleOf: p.MultipleOf, UniqueItems: p.UniqueItems,
		AllOf: p.AllOf, AnyOf: p.AnyOf, OneOf: p.OneOf, Not: p.Not, XEmbeddedResource: p.XEmbeddedResource,
	})
	constraints["other"] = strings.Trim(string(opaque), "{}")
	for _, value := range p.Enum {
		constraints["enum"] += string(value.Raw) + " "
	}
	for _, name := range p.Required {
		constraints["required "+name] = "yes"
	}
	for _, rule := range p.XValidations {
		constraints["rule "+strings.Join(strings.Fields(rule.Rule), " ")] = "yes"
	}
	maps.DeleteFunc(constraints, func(_, value string) bool { return value == "" || value == "false" })
	s[path] = constraints

	for name, property := range p.Properties {
		s.add(path+"."+name, &property)
	}
	if p.Items != nil {
		s.add(path+"[*]", p.Items.Schema)
	}
	if p.AdditionalProperties != nil && p.AdditionalProperties.Schema != nil {
		s.add(path+"[*]", p.AdditionalProperties.Schema)
	}
}

func text[T int64 | float64 | bool](value *T) string {
	if value == nil {
		return ""
	}
	return fmt.Sprint(*value)
}

// breaks returns each way in which today could refuse or prune an object that before allowed.
func breaks(before, today schema) []string {
	var found []string
	for path, was := range before {
		is, exists := today[path]
		if !exists || (was["preserveUnknown"] == "true" && is["preserveUnknown"] != "true") {
			found = append(found, path+" is gone")
			continue
		}
		if was["nullable"] != "" && is["nullable"] == "" {
			found = append(found, path+" is no longer nullable")
		}
		for name, value := range is {
			if !allows(name, value, was[name]) {
				found = append(found, fmt.Sprintf("%s: %s is %q, and was %q", path, name, value, was[name]))
			}
		}
	}
	slices.Sort(found)
	return found
}

func allows(constraint, is, was string) bool {
	now, _ := strconv.ParseFloat(is, 64)
	then, _ := strconv.ParseFloat(was, 64)
	switch {
	case constraint == "preserveUnknown", constraint == "nullable":
		return true
	case was == "":
		return false
	case constraint == "enum":
		return !slices.ContainsFunc(strings.Fields(was), func(value string) bool { return !slices.Contains(strings.Fields(is), value) })
	case strings.HasPrefix(constraint, "min"):
		return now <= then
	case strings.HasPrefix(constraint, "max"):
		return now >= then
	}
	return is == was
}

// String returns a line for each field: its path, and the name and value of each constraint.
func (s schema) String() string {
	var lines strings.Builder
	for _, path := range slices.Sorted(maps.Keys(s)) {
		cells := []string{path}
		for _, name := range slices.Sorted(maps.Keys(s[path])) {
			cells = append(cells, name, strings.TrimSpace(s[path][name]))
		}
		fmt.Fprintln(&lines, strings.Join(cells, "\t"))
	}
	return lines.String()
}

func parse(text string) schema {
	s := schema{}
	for line := range strings.Lines(text) {
		cells := strings.Split(strings.TrimRight(line, "\r\n"), "\t")
		s[cells[0]] = map[string]string{}
		for pair := range slices.Chunk(cells[1:], 2) {
			s[cells[0]][pair[0]] = pair[1]
		}
	}
	return s
}
