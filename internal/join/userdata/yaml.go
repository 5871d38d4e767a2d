package userdata

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

const maxDepth = 32

var errorLine = regexp.MustCompile(`^yaml: line (\d+):`)

// readYAML returns a tree without aliases, or nil for an empty document.
func readYAML(text string) (*yaml.Node, error) {
	decoder := yaml.NewDecoder(strings.NewReader(text))
	var document yaml.Node
	err := decoder.Decode(&document)
	if errors.Is(err, io.EOF) {
		return nil, nil
	}
	if err == nil {
		if err = decoder.Decode(new(yaml.Node)); err == nil {
			return nil, errors.New("it has more than one YAML document. Remove the --- between them")
		}
	}
	if !errors.Is(err, io.EOF) {
		// The library's own words can quote the text.
		where := ""
		if match := errorLine.FindStringSubmatch(err.Error()); match != nil {
			where = " near line " + match[1]
		}
		return nil, fmt.Errorf("it is not valid YAML%s. Check the indentation and quoting, and that it is UTF-8", where)
	}
	budget := MaxSize
	if err := expand(&document, &budget, 0); err != nil {
		return nil, err
	}
	return document.Content[0], nil
}

// expand charges for a node each time that it is used, which ends bombs and cycles.
func expand(node *yaml.Node, budget *int, depth int) error {
	if *budget -= 1 + len(node.Value); *budget < 0 {
		return errTooLarge
	}
	if depth > maxDepth {
		return fmt.Errorf("its YAML is nested more than %d deep, or an alias contains itself. Flatten it", maxDepth)
	}
	for i, child := range node.Content {
		if child.Kind == yaml.AliasNode {
			node.Content[i] = child.Alias
		}
		if err := expand(node.Content[i], budget, depth+1); err != nil {
			return err
		}
	}
	return nil
}

// fields reads a mapping as PyYAML does: the last of two equal keys wins, and any wins over a merged one.
func fields(mapping *yaml.Node) map[string]*yaml.Node {
	found := map[string]*yaml.Node{}
	var merged []*yaml.Node
	for pair := range slices.Chunk(mapping.Content, 2) {
		switch key, value := pair[0], pair[1]; {
		case key.ShortTag() == "!!merge" && value.Kind == yaml.MappingNode:
			merged = append(merged, value)
		case key.ShortTag() == "!!merge" && value.Kind == yaml.SequenceNode && !slices.ContainsFunc(value.Content, notMapping):
			merged = append(merged, value.Content...)
		default:
			found[key.Value] = value
		}
	}
	for _, source := range merged {
		for key, value := range fields(source) {
			if found[key] == nil {
				found[key] = value
			}
		}
	}
	return found
}

func notMapping(node *yaml.Node) bool { return node.Kind != yaml.MappingNode }

// empty is true of nothing, and of lists and mappings that hold only that.
func empty(node *yaml.Node) bool {
	if node == nil {
		return true
	}
	if node.Kind == yaml.ScalarNode {
		return node.Value == "" || node.ShortTag() == "!!null"
	}
	for i, child := range node.Content {
		isKey := node.Kind == yaml.MappingNode && i%2 == 0
		if !isKey && !empty(child) {
			return false
		}
	}
	return true
}

// scalar returns a value as it is written, or false if it is not text.
func scalar(node *yaml.Node) (string, bool) {
	if empty(node) {
		return "", true
	}
	switch node.ShortTag() {
	case "!!str", "!!int", "!!float", "!!bool", "!!timestamp":
		return node.Value, node.Kind == yaml.ScalarNode
	}
	return "", false
}
