package inventory

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/sheet"
)

// maxKeys bounds the decoder's search for repeated keys, which is quadratic.
const maxKeys = 1000

var (
	serverGroups = []string{"bare-metal.io", "bare-metal-controller.bare-metal.io"}

	syntaxError      = regexp.MustCompile(`^line (\d+): (.*)`)
	controlCharacter = regexp.MustCompile(`[^\P{Cc}\t\r\n]`)
	unknownAnchor    = regexp.MustCompile(`^yaml: unknown anchor '(.*)' referenced`)
	jsonEscape       = regexp.MustCompile(`(\\u[0-9a-fA-F]{4})+|\\.`)
	fieldName        = regexp.MustCompile(`^[A-Za-z]{1,40}$`)
)

// mapping is a YAML or JSON object. It is read from nodes and not into a struct, because nodes
// know their lines and keep a password of digits as it was typed, and because the decoder's errors quote values.
type mapping struct {
	line int
	// path ends with a dot, unless it is empty.
	path   string
	fields map[string]yaml.Node
}

func (i *inventory) readObjects(text string) {
	for _, p := range pieces(text) {
		if !i.readPiece(p) {
			break
		}
	}
	i.checkSecretNames()
	if i.hosts == 0 && !i.Faulty() {
		i.Fault(0, "the file holds no Server of %s", strings.Join(serverGroups, " or "))
	}
}

// readPiece reports whether to read on.
func (i *inventory) readPiece(p piece) bool {
	limited := &io.LimitedReader{R: strings.NewReader(withYAMLEscapes(p.text))}
	for decoder := yaml.NewDecoder(limited); !i.Full(); {
		var document yaml.Node
		limited.N = maxDocument + 1
		switch err := decoder.Decode(&document); {
		case limited.N == 0:
			i.Fault(p.above, "a document is too large to read; give a List as kubectl prints it, or put --- between the Servers")
			return false
		case errors.Is(err, io.EOF):
			return true
		case err != nil:
			i.syntaxFault(p, err)
			return false
		}
		for _, root := range document.Content {
			shift(root, p.above)
			i.readDocument(root)
		}
	}
	return false
}

func shift(node *yaml.Node, lines int) {
	node.Line += lines
	for _, child := range node.Content {
		shift(child, lines)
	}
}

// withYAMLEscapes spells the escapes of JSON as the YAML parser knows them: it lacks \/ and surrogate pairs.
func withYAMLEscapes(text string) string {
	if !json.Valid([]byte(text)) {
		return text
	}
	return jsonEscape.ReplaceAllStringFunc(text, func(escape string) string {
		var meaning string
		if json.Unmarshal([]byte(`"`+escape+`"`), &meaning) != nil {
			return escape
		}
		quoted := strconv.QuoteToASCII(meaning)
		return quoted[1 : len(quoted)-1]
	})
}

func (i *inventory) syntaxFault(p piece, err error) {
	// This is the parser's one error that quotes the file: a password that starts with a star.
	if match := unknownAnchor.FindStringSubmatch(err.Error()); match != nil {
		before, _, _ := strings.Cut(p.text, "*"+match[1])
		i.Fault(p.above+strings.Count(before, "\n")+1, "a value starts with * and names no anchor; put it in quotes")
		return
	}
	// The parser names no line for the first, nor for a character that it cannot read.
	line, cause := 1, strings.TrimPrefix(err.Error(), "yaml: ")
	if match := syntaxError.FindStringSubmatch(cause); match != nil {
		line, _ = strconv.Atoi(match[1])
		cause = match[2]
	} else if at := controlCharacter.FindStringIndex(p.text); at != nil {
		line += strings.Count(p.text[:at[0]], "\n")
	}
	i.Fault(p.above+line, "not valid YAML or JSON, here or just below: %s; check the quotes, and use plain spaces to indent", cause)
}

func (i *inventory) readDocument(root *yaml.Node) {
	items := root
	if root.Kind != yaml.SequenceNode {
		object := i.mapping(root, "")
		if kind := i.text(object, "kind").text; kind != "List" && kind != "ServerList" {
			i.readObject(object)
			return
		}
		if items = object.node("items"); items == nil {
			return
		}
	}
	if items.Kind != yaml.SequenceNode {
		i.Fault(items.Line, "items is not a list")
		return
	}
	for _, item := range items.Content {
		if i.Full() {
			return
		}
		i.readObject(i.mapping(item, ""))
	}
}

func (i *inventory) readObject(object mapping) {
	if object.fields == nil {
		return
	}
	kind, apiVersion := i.text(object, "kind"), i.text(object, "apiVersion")
	group, version, _ := strings.Cut(apiVersion.text, "/")
	ours := slices.Contains(serverGroups, group)
	switch {
	case kind.text == "" || apiVersion.text == "":
		i.Fault(object.line, "the object needs both apiVersion and kind")
	case kind.text == "Server" && ours && version == "v1":
		i.readServer(object)
	case kind.text == "Server":
		i.Fault(apiVersion.line, "apiVersion %s is not that of bare-metal-controller: %s/v1", sheet.Quote(apiVersion.text), strings.Join(serverGroups, "/v1 or "))
	case ours || kind.text == "List":
		i.Fault(kind.line, "kind %s cannot be read here; give Servers, or one List of them", sheet.Quote(kind.text))
	default:
		i.Note(fmt.Sprintf("Objects of kind %s are left out: only Servers are imported.", sheet.Quote(kind.text)))
	}
}

// mapping has no fields if the node is absent, null or at fault.
func (i *inventory) mapping(node *yaml.Node, path string) mapping {
	m := mapping{line: node.Line, path: path}
	if node = resolve(node); node == nil {
		return m
	}
	what := cmp.Or(strings.TrimSuffix(path, "."), "the document")
	if node.Kind != yaml.MappingNode || len(node.Content) > 2*maxKeys {
		i.Fault(m.line, "%s is not an object of up to %d fields", what, maxKeys)
		return m
	}
	lines := map[string]int{}
	for pair := range slices.Chunk(node.Content, 2) {
		if first, seen := lines[pair[0].Value]; seen {
			i.Fault(pair[0].Line, "duplicate field%s in %s: the first is on line %d; remove one, or put --- between objects", m.name(pair[0].Value), what, first)
			return m
		}
		lines[pair[0].Value] = pair[0].Line
	}
	if node.Decode(&m.fields) != nil {
		i.Fault(m.line, "%s has a key that is not text, or merges what is not an object", what)
		m.fields = nil
	}
	return m
}

// name returns a key for a message, unless it could be part of a password that lacks its quotes.
func (m mapping) name(key string) string {
	if !fieldName.MatchString(key) || (strings.HasSuffix(m.path, "ipmi.") && !slices.Contains(ipmiFields, key)) {
		return ""
	}
	return " " + key
}

// resolve follows an alias, and returns nil for null.
func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	if node.ShortTag() == "!!null" {
		return nil
	}
	return node
}

func (m mapping) node(key string) *yaml.Node {
	if node, found := m.fields[key]; found {
		return resolve(&node)
	}
	return nil
}

// child returns the object under a key. If known lists any fields, another is a fault: it may be one of them, mistyped.
func (i *inventory) child(parent mapping, key string, known ...string) mapping {
	node := parent.node(key)
	if node == nil {
		return mapping{line: parent.line, path: parent.path + key + "."}
	}
	m := i.mapping(node, parent.path+key+".")
	for _, field := range slices.Sorted(maps.Keys(m.fields)) {
		if len(known) > 0 && !slices.Contains(known, field) {
			i.Fault(m.fields[field].Line, "unknown field%s in %s%s, which has only %s", m.name(field), parent.path, key, strings.Join(known, ", "))
		}
	}
	return m
}

// verbatim returns a field as it was typed.
func (i *inventory) verbatim(m mapping, key string) value {
	v := value{line: m.line, field: m.path + key}
	node := m.node(key)
	if node == nil {
		return v
	}
	v.line = m.fields[key].Line
	if node.Kind != yaml.ScalarNode || (node.Style&yaml.TaggedStyle != 0 && node.Tag != "!!str") {
		i.Fault(v.line, "%s is not text; put it in quotes", v.field)
		return v
	}
	v.text = node.Value
	return v
}

func (i *inventory) text(m mapping, key string) value {
	v := i.verbatim(m, key)
	v.text = sheet.Trim(v.text)
	return v
}
