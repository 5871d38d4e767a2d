// Package sheet reads a table as people and spreadsheets save it.
package sheet

import (
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxBytes is the size of the largest file.
const MaxBytes = 16 << 20

// Read returns what to call a file in messages, and its text. The path "-" is standard input.
func Read(path string, stdin io.Reader) (source, text string, err error) {
	source, in := "standard input", stdin
	if path != "-" {
		file, err := os.Open(path) //nolint:gosec // The user names the file.
		if err != nil {
			return "", "", err
		}
		defer file.Close()
		source, in = path, file
	}
	raw, err := io.ReadAll(io.LimitReader(in, MaxBytes+1))
	if err != nil {
		return "", "", err
	}
	if len(raw) > MaxBytes {
		return "", "", fmt.Errorf("%s is larger than the limit of 16 MiB; split it", source)
	}
	decoded, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), raw)
	switch text = string(decoded); {
	case err != nil:
		return "", "", fmt.Errorf("reading %s: %w", source, err)
	case strings.TrimSpace(text) == "":
		return "", "", fmt.Errorf("%s: the file is empty", source)
	case strings.ContainsRune(text, 0):
		return "", "", fmt.Errorf(`%s: the file is not text: perhaps a workbook, or UTF-16 without a byte order mark; save it as "CSV UTF-8"`, source)
	}
	return source, text, nil
}
