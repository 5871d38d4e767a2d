package http

import (
	"errors"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/util/jsonpath"
)

// maxDescent bounds an answer for "..", whose cost is its size times its depth.
const maxDescent = 32 << 10

// These complete the sentence "The answer ...".
var (
	errNotJSON  = errors.New("is not JSON")
	errAbsent   = errors.New("has nothing at its jsonPath")
	errMisfit   = errors.New("has another shape than its jsonPath expects")
	errSeveral  = errors.New("has several values at its jsonPath, and needs an index such as [0] for this host's")
	errObject   = errors.New("has an object at its jsonPath, not a value")
	errTooLarge = errors.New("is too large for a jsonPath with two dots")
)

// path finds one value in JSON.
type path struct {
	template string
	descends bool
}

// parsePath takes .a.b, a.b and $.a.b, with or without braces.
func parsePath(text string) (*path, bool) {
	text = strings.TrimSpace(text)
	if strings.HasPrefix(text, "{") && strings.HasSuffix(text, "}") {
		text = strings.TrimSpace(text[1 : len(text)-1])
	}
	text = strings.TrimPrefix(text, "$")
	switch {
	case text == "" || text == "." || strings.HasPrefix(text, ".["):
		// The library would look for a key with the empty name.
		text = strings.TrimPrefix(text, ".")
	case text[0] != '.' && text[0] != '[':
		text = "." + text
	}
	p := &path{template: "{$" + text + "}"}
	parsed, err := jsonpath.Parse("", p.template)
	if err != nil || len(parsed.Root.Nodes) != 1 {
		return nil, false
	}
	steps, isList := parsed.Root.Nodes[0].(*jsonpath.ListNode)
	if !isList {
		return nil, false
	}
	for _, step := range steps.Nodes {
		switch step.Type() {
		case jsonpath.NodeField, jsonpath.NodeArray, jsonpath.NodeFilter, jsonpath.NodeWildcard, jsonpath.NodeUnion, jsonpath.NodeRecursive:
		default:
			// A literal would be read as the state whatever the device said.
			return nil, false
		}
	}
	p.descends = strings.Contains(text, "..")
	return p, true
}

// find returns the value as text. An array of one stands for its element.
func (p *path) find(body []byte) (string, error) {
	if p.descends && len(body) > maxDescent {
		return "", errTooLarge
	}
	var document any
	if json.Unmarshal(body, &document) != nil {
		return "", errNotJSON
	}
	if document == nil {
		return "", errAbsent
	}
	// A JSONPath keeps state while it runs, so calls cannot share one.
	finder := jsonpath.New("").AllowMissingKeys(true)
	if finder.Parse(p.template) != nil {
		return "", errMisfit
	}
	results, err := finder.FindResults(document)
	if err != nil {
		return "", errMisfit
	}
	var found []any
	for _, result := range results[0] {
		found = append(found, result.Interface())
	}
	return asText(found)
}

func asText(value any) (string, error) {
	switch value := value.(type) {
	case nil:
		return "", errAbsent
	case string:
		return value, nil
	case bool:
		return strconv.FormatBool(value), nil
	case int64:
		return strconv.FormatInt(value, 10), nil
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64), nil
	case []any:
		switch len(value) {
		case 0:
			return "", errAbsent
		case 1:
			return asText(value[0])
		}
		return "", errSeveral
	}
	return "", errObject
}
