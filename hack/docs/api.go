package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"
)

type (
	crd    = apiextensionsv1.CustomResourceDefinition
	schema = apiextensionsv1.JSONSchemaProps
)

func readCRDs(dir string) ([]crd, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	crds := make([]crd, len(entries))
	for i, entry := range entries {
		text, err := os.ReadFile(filepath.Clean(filepath.Join(dir, entry.Name())))
		if err != nil {
			return nil, err
		}
		if err := yaml.Unmarshal(text, &crds[i]); err != nil {
			return nil, fmt.Errorf("reading %s: %w", entry.Name(), err)
		}
		if versions := crds[i].Spec.Versions; len(versions) != 1 || versions[0].Schema == nil {
			return nil, fmt.Errorf("%s must have one version, with a schema: the reference has no place for more", entry.Name())
		}
	}
	slices.SortFunc(crds, func(a, b crd) int { return cmp.Compare(a.Spec.Names.Kind, b.Spec.Names.Kind) })
	return crds, nil
}

// apiPage gives each shape of object one section, however many fields have it.
type apiPage struct {
	*page
	headings map[string]string
}

func apiReference(crds []crd) string {
	p := apiPage{newPage("API reference", "the CRDs"), map[string]string{}}
	p.block("Defaults are in the descriptions: the manager applies them, and the API server does not store them.\n" +
		"`kubectl explain powerhost.spec` shows the same text. [Concepts](concepts.md) says how the kinds fit together.")
	var rows [][]string
	for _, c := range crds {
		names := c.Spec.Names
		rows = append(rows, []string{
			link(names.Kind, names.Kind), code(c.Spec.Group + "/" + c.Spec.Versions[0].Name), string(c.Spec.Scope),
			code(strings.Join(append([]string{names.Plural}, names.ShortNames...), "`, `")),
		})
	}
	p.table([]string{"Kind", "apiVersion", "Scope", "Names"}, rows)

	for _, c := range crds {
		root := c.Spec.Versions[0].Schema.OpenAPIV3Schema.DeepCopy()
		for _, common := range []string{"apiVersion", "kind", "metadata"} {
			delete(root.Properties, common)
		}
		p.block("## " + c.Spec.Names.Kind)
		p.block(prose(root.Description))
		p.object(c.Spec.Names.Kind, *root)
	}
	return p.String()
}

// object writes the table of an object's fields, and then the sections of those that are objects.
func (p apiPage) object(path string, object schema) {
	var rows [][]string
	var below []func()
	for _, name := range slices.Sorted(maps.Keys(object.Properties)) {
		field := object.Properties[name]
		kind, element := typeOf(field)
		if len(element.Properties) > 0 {
			heading, first := p.headingOf(element, path+"."+name)
			kind = link(kind, heading)
			if first {
				below = append(below, func() {
					p.block("### " + heading)
					p.object(heading, element)
				})
			}
		}
		limits := limitsOf(field)
		if slices.Contains(object.Required, name) {
			limits = slices.Insert(limits, 0, "**required**")
		}
		rows = append(rows, []string{code(name), kind, strings.Join(limits, "; "), prose(field.Description)})
	}
	p.table([]string{"Field", "Type", "Limits", "Description"}, rows)
	if rules := rulesOf(object); len(rules) > 0 {
		p.block("The API server refuses with these messages:")
		p.block("- " + strings.Join(rules, "\n- "))
	}
	for _, write := range below {
		write()
	}
}

// headingOf returns the section of an object's shape, and whether that is yet to be written.
func (p apiPage) headingOf(object schema, path string) (heading string, first bool) {
	object.Description = ""
	shape, _ := json.Marshal(object) //nolint:errchkjson // It was decoded from JSON.
	if heading, found := p.headings[string(shape)]; found {
		return heading, false
	}
	p.headings[string(shape)] = path
	return path, true
}

// elementOf returns what a list or a map holds, or nil.
func elementOf(field schema) *schema {
	switch {
	case field.Items != nil:
		return field.Items.Schema
	case field.AdditionalProperties != nil:
		return field.AdditionalProperties.Schema
	}
	return nil
}

// typeOf names a field's type, and returns what is inside any lists and maps.
func typeOf(field schema) (name string, innermost schema) {
	if element := elementOf(field); element != nil {
		name, innermost = typeOf(*element)
		if field.Type == "array" {
			return "list of " + name, innermost
		}
		return "map of " + name, innermost
	}
	switch {
	case isQuantity(field):
		return "quantity", field
	case field.XIntOrString:
		return "integer or string", field
	case field.Format == "date-time":
		return "time", field
	}
	return cmp.Or(field.Format, field.Type, "any"), field
}

// isQuantity goes by the suffixes in the pattern that controller-gen gives a resource.Quantity.
func isQuantity(field schema) bool {
	return field.XIntOrString && strings.Contains(field.Pattern, "KMGTPE")
}

func limitsOf(field schema) []string {
	var limits []string
	if len(field.Enum) > 0 {
		var values []string
		for _, value := range field.Enum {
			values = append(values, code(cmp.Or(strings.Trim(string(value.Raw), `"`), `""`)))
		}
		limits = append(limits, "one of "+strings.Join(values, ", "))
	}
	limits = slices.Concat(limits,
		between(field.Minimum, field.Maximum, ""), between(field.MinLength, field.MaxLength, "length "),
		between(field.MinItems, field.MaxItems, "items: "), between(field.MinProperties, field.MaxProperties, "keys: "))
	if field.Pattern != "" && !isQuantity(field) {
		limits = append(limits, "matches "+code(field.Pattern))
	}
	if field.XListType != nil && *field.XListType != "atomic" {
		limits = append(limits, "no "+cmp.Or(strings.Join(field.XListMapKeys, " and "), "item")+" twice")
	}
	// The rules of an object with fields are in its own section.
	if len(field.Properties) == 0 {
		limits = append(limits, rulesOf(field)...)
	}
	if element := elementOf(field); element != nil {
		if each := limitsOf(*element); len(each) > 0 {
			limits = append(limits, "each: "+strings.Join(each, "; "))
		}
	}
	return limits
}

func between[T int64 | float64](least, most *T, what string) []string {
	text := func(n *T) string { return strconv.FormatFloat(float64(*n), 'f', -1, 64) }
	switch {
	case least != nil && most != nil:
		return []string{what + text(least) + " to " + text(most)}
	case least != nil:
		return []string{what + "at least " + text(least)}
	case most != nil:
		return []string{what + "at most " + text(most)}
	}
	return nil
}

func rulesOf(field schema) []string {
	var rules []string
	for _, rule := range field.XValidations {
		text := cmp.Or(prose(rule.Message), code(rule.Rule))
		if rule.FieldPath != "" {
			text = code(strings.TrimPrefix(rule.FieldPath, ".")) + ": " + text
		}
		rules = append(rules, text)
	}
	return rules
}
