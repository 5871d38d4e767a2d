package userdata

import (
	"compress/gzip"
	"encoding/base64"
	"io"
	"regexp"
	"strings"
)

// maxK0sToken is several times the size of a kubeconfig with one CA.
const maxK0sToken = 16 << 10

var (
	// A token is a kubeconfig in gzip and base64.
	packedWord      = regexp.MustCompile(`H4sI[A-Za-z0-9+/]+=*`)
	k0sTokenUser    = regexp.MustCompile(`name: (?:kubelet|controller)-bootstrap\b`)
	k0sTokenSecret  = regexp.MustCompile(`\btoken: \S+`)
	k0sTokenFile    = regexp.MustCompile(`k0s.*[/._-]token$`)
	k0sMachineLabel = regexp.MustCompile(`(k0smotron\.io/machine-name=)([a-z0-9.-]+)`)
)

// withoutK0sTokens leaves of each token the server and the CA that it names.
func withoutK0sTokens(path, text string) (rest string, tokens []string) {
	if !strings.Contains(path, "k0s") && !strings.Contains(text, "k0s") {
		return text, nil
	}
	rest = packedWord.ReplaceAllStringFunc(text, func(word string) string {
		reader, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(word)))
		if err != nil {
			return word
		}
		kubeconfig, err := io.ReadAll(io.LimitReader(reader, maxK0sToken))
		if err != nil || len(kubeconfig) == maxK0sToken || !k0sTokenUser.Match(kubeconfig) {
			return word
		}
		tokens = append(tokens, word)
		return k0sTokenSecret.ReplaceAllLiteralString(string(kubeconfig), tokenMark)
	})
	if words := strings.Fields(text); len(tokens) == 0 && len(words) == 1 && IsK0sTokenFile(path) {
		return tokenMark, words
	}
	return rest, tokens
}

// IsK0sTokenFile goes by the file's name.
func IsK0sTokenFile(path string) bool { return k0sTokenFile.MatchString(path) }

// WithoutMachineName takes the name of the Machine out of the label that k0smotron gives each Node.
func WithoutMachineName(command string) string {
	return k0sMachineLabel.ReplaceAllString(command, "${1}")
}

// withNodeName corrects k0smotron, which names a Node after its Machine. A host's Node outlives its Machines.
func withNodeName(command, nodeName string) string {
	label := k0sMachineLabel.FindStringSubmatch(command)
	if label == nil {
		return command
	}
	const flag = "--hostname-override="
	for _, end := range []string{`"`, " "} {
		command = strings.ReplaceAll(command, flag+label[2]+end, flag+nodeName+end)
	}
	return command
}
