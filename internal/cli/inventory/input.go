package inventory

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxBytes = 16 << 20

var apiVersionKey = regexp.MustCompile(`apiVersion["']?\s*:`)

// read returns what to call the input in messages, and its text.
func read(path string, stdin io.Reader) (source, text string, err error) {
	source, in := "standard input", stdin
	if path != "-" {
		file, err := os.Open(path) //nolint:gosec // The user names the file.
		if err != nil {
			return "", "", err
		}
		defer file.Close()
		source, in = path, file
	}
	raw, err := io.ReadAll(io.LimitReader(in, maxBytes+1))
	if err != nil {
		return "", "", err
	}
	if len(raw) > maxBytes {
		return "", "", fmt.Errorf("%s is larger than the limit of 16 MiB; split it, and import each part", source)
	}
	decoded, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), raw)
	if err != nil {
		return "", "", fmt.Errorf("reading %s: %w", source, err)
	}
	return source, string(decoded), nil
}

// parse goes by content, since standard input has no extension.
func parse(text string, o options) *inventory {
	found := newInventory(o)
	switch {
	case strings.TrimSpace(text) == "":
		found.fault(0, "the file is empty")
	case strings.ContainsRune(text, 0):
		found.fault(0, `the file is not text: perhaps a workbook, or UTF-16 without a byte order mark; save it as "CSV UTF-8"`)
	case apiVersionKey.MatchString(text):
		found.readObjects(text)
	default:
		found.readTable(text)
	}
	return found
}
