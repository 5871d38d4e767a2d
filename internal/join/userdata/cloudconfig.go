package userdata

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	// maxEntries bounds the processes that a host starts to unpack a list.
	maxEntries = 1000
	maxNamed   = 8
)

func readCloudConfig(text string) (config Config, err error) {
	root, err := readYAML(text)
	if err != nil {
		return Config{}, err
	}
	if root == nil || notMapping(root) {
		return Config{}, errors.New("the cloud-config is not a mapping. Give it the keys write_files and runcmd")
	}
	keys := fields(root)
	// final_message only goes to cloud-init's log.
	if others := otherKeys(keys, "bootcmd", "write_files", "runcmd", "final_message"); others != "" {
		return Config{}, fmt.Errorf("it sets %s, and only bootcmd, write_files and runcmd are run. Set that up on the host, or with a command", others)
	}
	if config.BootCmd, err = readList("bootcmd", keys["bootcmd"], readCommand); err != nil {
		return Config{}, err
	}
	if config.RunCmd, err = readList("runcmd", keys["runcmd"], readCommand); err != nil {
		return Config{}, err
	}
	if config.Files, err = readFiles(keys["write_files"]); err != nil {
		return Config{}, err
	}
	if len(config.BootCmd)+len(config.RunCmd)+len(config.Files) == 0 {
		return Config{}, errors.New("the cloud-config has nothing to run. Give it a runcmd that joins the host")
	}
	return config, nil
}

// otherKeys names the keys that have a value and are not known.
func otherKeys(keys map[string]*yaml.Node, known ...string) string {
	var others []string
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		if !slices.Contains(known, key) && !empty(keys[key]) && len(others) < maxNamed {
			others = append(others, named(key))
		}
	}
	return strings.Join(others, ", ")
}

func readList[T any](key string, list *yaml.Node, read func(*yaml.Node) (T, error)) ([]T, error) {
	switch {
	case list == nil, len(list.Content) == 0 && empty(list):
		return nil, nil
	case list.Kind != yaml.SequenceNode:
		return nil, fmt.Errorf("%s is not a list. Begin each entry with a dash", key)
	case len(list.Content) > maxEntries:
		return nil, fmt.Errorf("%s has more than %d entries. Combine some", key, maxEntries)
	}
	entries := make([]T, len(list.Content))
	for i, node := range list.Content {
		var err error
		if entries[i], err = read(node); err != nil {
			return nil, fmt.Errorf("%s entry %d: %w", key, i+1, err)
		}
	}
	return entries, nil
}

func readCommand(entry *yaml.Node) (string, error) {
	invalid := errors.New(`it is neither text nor a list of words. Quote a command that contains ": "`)
	if entry.Kind != yaml.SequenceNode {
		command, ok := scalar(entry)
		if !ok || entry.Kind == yaml.MappingNode || strings.Contains(command, "\x00") {
			return "", invalid
		}
		return command, nil
	}
	words := make([]string, len(entry.Content))
	for i, node := range entry.Content {
		if _, ok := scalar(node); !ok || node.Kind != yaml.ScalarNode || strings.Contains(node.Value, "\x00") {
			return "", invalid
		}
		words[i] = Quote(node.Value)
	}
	return strings.Join(words, " "), nil
}
