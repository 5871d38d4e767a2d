// Package userdata reads the part of cloud-init's user data that joins a host.
// Its errors name what is refused, and quote no content.
package userdata

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
)

// MaxSize bounds the data at each stage: as given, decompressed, rendered and with its aliases expanded.
const MaxSize = 1 << 20

const (
	gzipMagic     = "\x1f\x8b"
	byteOrderMark = "\xef\xbb\xbf"
	blank         = " \t\r\n"
)

var (
	errTooLarge = errors.New("it is larger than 1 MiB, counting what is compressed or repeated by YAML aliases. Put large files on the host beforehand")

	jinjaHeader       = regexp.MustCompile(`(?i)^## *template: *jinja[ \t]*(\r\n?|\n)`)
	cloudConfigHeader = regexp.MustCompile(`(?i)^#cloud-config(\s|$)`)
	otherHeader       = regexp.MustCompile(`(?i)^(#(cloud-config-archive|cloud-config-jsonp|cloud-boothook|include-once|include|part-handler)|## *template)`)
	mimeHeader        = regexp.MustCompile(`(?i)^(content-type|mime-version):`)
	plainName         = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_./-]{0,63}$`)
	// A name has few digits, and a secret that strayed into its place has more.
	manyDigits = regexp.MustCompile(`(\d.*){4}`)
)

// Config is what user data asks for: either Script, or the rest.
type Config struct {
	// BootCmd and RunCmd hold shell text, an element for each entry.
	BootCmd, RunCmd []string
	// Files are in the order of writing.
	Files []File
	// Script begins with #!.
	Script string
}

// Read returns what raw asks of the host with these variables.
func Read(raw []byte, variables Variables) (Config, error) {
	if len(raw) > MaxSize {
		return Config{}, errTooLarge
	}
	text := string(raw)
	var err error
	if strings.HasPrefix(text, gzipMagic) {
		if text, err = gunzip(text); err != nil {
			return Config{}, err
		}
	}
	text = strings.TrimLeft(strings.TrimPrefix(text, byteOrderMark), blank)
	// Blank lines stand in for the header, so that errors have the right line.
	padding := ""
	if header := jinjaHeader.FindString(text); header != "" {
		if text, err = render(text[len(header):], variables); err != nil {
			return Config{}, err
		}
		text, padding = strings.TrimLeft(text, blank), "\n"
	}

	switch {
	case text == "":
		return Config{}, errors.New(`it is empty. Check the key "value" of its Secret`)
	case cloudConfigHeader.MatchString(text):
		config, err := readCloudConfig(padding + text)
		for i, command := range config.RunCmd {
			config.RunCmd[i] = withNodeName(command, variables.HostName)
		}
		return config, err
	case strings.HasPrefix(text, "#!"):
		return readScript(text)
	case otherHeader.MatchString(text):
		return Config{}, fmt.Errorf("its header %q is not supported. Use #cloud-config or a #! script", otherHeader.FindString(text))
	case mimeHeader.MatchString(text):
		return Config{}, errors.New("MIME archives are not supported. Use a single #cloud-config or #! script")
	case strings.HasPrefix(text, "{") && strings.Contains(text, `"ignition"`):
		return Config{}, errors.New("it is for Ignition, which runs only at a first boot. Set the bootstrap configuration's format to cloud-config")
	}
	return Config{}, errors.New("it begins with neither #cloud-config nor #!. Make that its first line, and save it as UTF-8")
}

func readScript(text string) (Config, error) {
	config := Config{Script: text}
	if line, _, _ := strings.Cut(text, "\n"); strings.ContainsAny(line, "\r\x00") {
		return Config{}, errors.New("the script has Windows line ends, or is not text. Save it as UTF-8 with LF")
	}
	if len(config.Interpreter()) == 0 {
		return Config{}, errors.New("the script names no interpreter. Begin it with #!/bin/sh")
	}
	return config, nil
}

// Interpreter splits the first line of Script as Linux does: a program, and at most one argument.
func (c Config) Interpreter() []string {
	line, _, _ := strings.Cut(strings.TrimPrefix(c.Script, "#!"), "\n")
	line = strings.Trim(line, blank)
	if line == "" {
		return nil
	}
	if i := strings.IndexAny(line, blank); i >= 0 {
		return []string{line[:i], strings.TrimLeft(line[i:], blank)}
	}
	return []string{line}
}

func gunzip(compressed string) (string, error) {
	var plain bytes.Buffer
	reader, err := gzip.NewReader(strings.NewReader(compressed))
	if err == nil {
		_, err = plain.ReadFrom(io.LimitReader(reader, MaxSize+1))
	}
	switch {
	case err != nil:
		return "", errors.New("its gzip data is damaged. Compress it again")
	case plain.Len() > MaxSize:
		return "", errTooLarge
	}
	return plain.String(), nil
}

// named quotes text only if it looks like a name.
func named(text string) string {
	if !plainName.MatchString(text) || manyDigits.MatchString(text) || kubeadmToken.MatchString(text) {
		return "(not shown)"
	}
	return `"` + text + `"`
}

// Quote makes one word of text for sh.
func Quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
