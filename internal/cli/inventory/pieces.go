package inventory

import (
	"encoding/json"
	"regexp"
	"strings"
)

// maxDocument is as much as Kubernetes stores of one object. The parser keeps a whole document, in up to a hundred times its size.
const maxDocument = 3 << 19

var (
	listKind = regexp.MustCompile(`kind["']?\s*:\s*["']?(Server)?List\b`)
	itemsKey = regexp.MustCompile(`^items:\s*(#.*)?\s*$`)
)

// piece is a part of a file that can be parsed alone, and the number of lines above it.
type piece struct {
	above int
	text  string
}

// pieces cuts the items out of a List that is too large to be parsed at once. The first piece is the rest, with its lines where they were.
func pieces(text string) []piece {
	if len(text) <= maxDocument {
		return []piece{{text: text}}
	}
	find := yamlItems
	if json.Valid([]byte(text)) {
		find = jsonItems
	}
	var (
		rest      strings.Builder
		all       = []piece{{}}
		at, lines int
	)
	for _, span := range find(text) {
		between, item := text[at:span.from], text[span.from:span.to]
		lines += strings.Count(between, "\n")
		// What lies between the items of JSON goes too.
		if strings.Trim(between, ", \t\r\n") == "" {
			between = strings.ReplaceAll(between, ",", "")
		}
		rest.WriteString(between + strings.Repeat("\n", strings.Count(item, "\n")))
		all, at, lines = append(all, piece{lines, item}), span.to, lines+strings.Count(item, "\n")
	}
	all[0].text = rest.String() + text[at:]
	if at > 0 && !listKind.MatchString(all[0].text) && !strings.HasPrefix(strings.TrimSpace(text), "[") {
		return []piece{{text: text}}
	}
	return all
}

type span struct{ from, to int }

// yamlItems finds those of a List that is written as kubectl writes it.
func yamlItems(text string) (items []span) {
	var (
		at     int
		inList bool
		dash   string
	)
	for line := range strings.Lines(text) {
		content := strings.TrimLeft(line, " ")
		if inList && dash == "" && strings.HasPrefix(content, "- ") {
			dash = line[:len(line)-len(content)+2]
		}
		switch {
		case dash != "" && strings.HasPrefix(line, dash):
			items = append(items, span{at, at + len(line)})
		case strings.TrimSpace(line) != "" && !strings.HasPrefix(content, "#") && (content == line || dash == ""):
			inList, dash = itemsKey.MatchString(line), ""
		case dash != "":
			items[len(items)-1].to = at + len(line)
		}
		at += len(line)
	}
	return items
}

// jsonItems finds those of a List or an array. The text is valid, so the decoder cannot fail.
func jsonItems(text string) (items []span) {
	var (
		decoder = json.NewDecoder(strings.NewReader(text))
		value   json.RawMessage
	)
	if first, _ := decoder.Token(); first == json.Delim('{') {
		for key, _ := decoder.Token(); key != "items" && decoder.More(); key, _ = decoder.Token() {
			_ = decoder.Decode(&value)
		}
		if next, _ := decoder.Token(); next != json.Delim('[') {
			return nil
		}
	}
	for decoder.More() && decoder.Decode(&value) == nil {
		end := int(decoder.InputOffset())
		items = append(items, span{end - len(value), end})
	}
	return items
}
