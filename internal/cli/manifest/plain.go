package manifest

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v2"
)

// marshal returns what kubectl's YAML encoder does. That encoder takes most of the time of a
// large import, so an object of nothing but maps, integers and single words goes around it.
func marshal(object map[string]any) ([]byte, error) {
	if text, ok := appendPlain(make([]byte, 0, 512), object, ""); ok {
		return text, nil
	}
	return yaml.Marshal(object)
}

func appendPlain(text []byte, object map[string]any, indent string) (_ []byte, ok bool) {
	for _, key := range slices.Sorted(maps.Keys(object)) {
		// The encoder sorts other keys in its own way, and lays out long ones differently.
		if len(key) > 64 || strings.ContainsFunc(key, func(r rune) bool { return !isLetter(r) }) || !needsNoQuotes(key) {
			return nil, false
		}
		text = append(append(text, indent...), key...)
		switch value := object[key].(type) {
		case map[string]any:
			text, ok = appendPlain(append(text, ":\n"...), value, indent+"  ")
		case int64:
			text, ok = append(strconv.AppendInt(append(text, ": "...), value, 10), '\n'), true
		case string:
			text, ok = appendWord(append(text, ": "...), value)
		default:
			ok = false
		}
		if !ok {
			return nil, false
		}
	}
	return text, len(object) > 0
}

func appendWord(text []byte, word string) (_ []byte, ok bool) {
	if strings.ContainsFunc(word, func(r rune) bool { return !isLetter(r) && !strings.ContainsRune("0123456789-_./:+=", r) }) {
		return nil, false
	}
	if needsNoQuotes(word) {
		return append(append(text, word...), '\n'), true
	}
	scalar, err := yaml.Marshal(word)
	return append(text, scalar...), err == nil
}

// needsNoQuotes is true of a word that cannot be a number, a time, a boolean or null.
func needsNoQuotes(word string) bool {
	switch {
	case word == "" || strings.HasSuffix(word, ":"):
		return false
	case isLetter(rune(word[0])):
		return !slices.ContainsFunc(keywords, func(keyword string) bool { return strings.EqualFold(keyword, word) })
	}
	return '0' <= word[0] && word[0] <= '9' && strings.Count(word, ".") > 1
}

var keywords = []string{"y", "n", "yes", "no", "on", "off", "true", "false", "null"}

func isLetter(r rune) bool { return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' }
