package userdata

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
)

const defaultMode = 0o644

var (
	accountName = regexp.MustCompile(`^(\w[\w.@-]*\$?)?$`)
	plainNumber = regexp.MustCompile(`^[1-9]\d*$`)
)

// File is an entry of write_files.
type File struct {
	// Path is absolute and clean.
	Path string
	// Content is decoded.
	Content string
	// Owner is an argument for chown, or empty to change nothing.
	Owner         string
	Mode          uint64
	Append, Defer bool
}

func readFiles(list *yaml.Node) ([]File, error) {
	size := 0
	files, err := readList("write_files", list, func(entry *yaml.Node) (File, error) {
		file, err := readFile(entry)
		if size += len(file.Content); size > MaxSize {
			return File{}, errTooLarge
		}
		return file, err
	})
	// Deferred files come after the others, and still before runcmd.
	first := slices.DeleteFunc(slices.Clone(files), func(f File) bool { return f.Defer })
	return append(first, slices.DeleteFunc(files, func(f File) bool { return !f.Defer })...), err
}

func readFile(entry *yaml.Node) (file File, err error) {
	if notMapping(entry) {
		return File{}, errors.New("it is not a mapping. Give it a path and content")
	}
	keys := fields(entry)
	if others := otherKeys(keys, "path", "content", "encoding", "owner", "permissions", "append", "defer"); others != "" {
		return File{}, fmt.Errorf("it sets %s, which is not supported. Remove that", others)
	}
	name, _ := scalar(keys["path"])
	// cloud-init works in /.
	if file.Path = path.Join("/", name); file.Path == "/" || strings.ContainsFunc(name, unicode.IsControl) {
		return File{}, errors.New("its path is missing or has control characters. Correct it")
	}
	if file.Content, err = readContent(keys["content"], keys["encoding"]); err != nil {
		return File{}, err
	}
	if file.Owner, err = readOwner(keys["owner"]); err != nil {
		return File{}, err
	}
	if file.Mode, err = readMode(keys["permissions"]); err != nil {
		return File{}, err
	}
	if file.Append, err = readBool("append", keys["append"]); err != nil {
		return File{}, err
	}
	file.Defer, err = readBool("defer", keys["defer"])
	return file, err
}

func readContent(node, encodingNode *yaml.Node) (content string, err error) {
	content, ok := scalar(node)
	switch {
	case node != nil && node.ShortTag() == "!!binary":
		if content, err = unbase64(node.Value); err != nil {
			return "", err
		}
	case !ok, node != nil && node.Kind != yaml.ScalarNode:
		return "", errors.New("its content is not text. Write it as a block, after |")
	}

	encoding, ok := scalar(encodingNode)
	switch strings.ToLower(strings.TrimSpace(encoding)) {
	case "", "text/plain":
		if ok {
			return content, nil
		}
	case "b64", "base64":
		return unbase64(content)
	case "gz", "gzip":
		return gunzip(content)
	case "gz+b64", "gz+base64", "gzip+b64", "gzip+base64":
		if content, err = unbase64(content); err != nil {
			return "", err
		}
		return gunzip(content)
	}
	return "", fmt.Errorf("its encoding %s is unknown. Use base64, gzip or gzip+base64", named(encoding))
}

func unbase64(text string) (string, error) {
	decoded, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(text), ""))
	if err != nil {
		return "", errors.New("its content is not valid base64. Encode it again")
	}
	return string(decoded), nil
}

func readOwner(node *yaml.Node) (string, error) {
	if node == nil {
		return "root:root", nil
	}
	text, ok := scalar(node)
	user, group, _ := strings.Cut(text, ":")
	names := []string{strings.TrimSpace(user), strings.TrimSpace(group)}
	for i, name := range names {
		if name == "-1" || strings.EqualFold(name, "none") {
			names[i] = ""
		}
		if !ok || !accountName.MatchString(names[i]) {
			return "", errors.New("its owner cannot be read. Write it as user:group")
		}
	}
	return strings.TrimSuffix(strings.Join(names, ":"), ":"), nil
}

func readMode(node *yaml.Node) (uint64, error) {
	if empty(node) {
		return defaultMode, nil
	}
	text, _ := scalar(node)
	base := 8
	// To cloud-init a bare 420 is decimal, and the same as 0644.
	if node.ShortTag() == "!!int" && plainNumber.MatchString(text) {
		base = 10
	}
	mode, err := strconv.ParseUint(strings.TrimPrefix(strings.TrimSpace(text), "0o"), base, 12)
	if err != nil {
		return 0, errors.New("its permissions cannot be read. Write them in octal, such as '0644'")
	}
	return mode, nil
}

func readBool(key string, node *yaml.Node) (bool, error) {
	if text, ok := scalar(node); ok {
		switch strings.ToLower(cmp.Or(strings.TrimSpace(text), "false")) {
		case "true", "yes", "on", "1":
			return true, nil
		case "false", "no", "off", "0":
			return false, nil
		}
	}
	return false, fmt.Errorf("its %s is neither true nor false. Correct it", key)
}
