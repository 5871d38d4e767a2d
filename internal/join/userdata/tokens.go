package userdata

import (
	"regexp"
	"slices"
	"strings"
)

const tokenMark = "$token"

// Each pattern has the token as its only group.
var (
	// Its neighbours tell a token from a part of a DNS name or a path.
	kubeadmToken = regexp.MustCompile(`(?:^|[^\w./-]|\\n|:-)([a-z0-9]{6}\.[a-z0-9]{16})(?:$|[^\w./-])`)
	shapedTokens = []*regexp.Regexp{
		kubeadmToken,
		regexp.MustCompile(`\b(K10[0-9a-f]{64}::[^\s"'\\;&|]+)`),
		regexp.MustCompile(`(?:certificateKey|--certificate-key)["':= ]+([0-9a-f]{64})\b`),
		regexp.MustCompile(`\b(?:K3S|RKE2)_(?:AGENT_)?TOKEN=` + literalWord),
	}
	// These could be any program's, so they count only near the name of k3s or RKE2.
	rancherTokens = []*regexp.Regexp{
		regexp.MustCompile(`(?m)(?:^|["']|\\n)(?:agent-)?token["']?:[ \t]+` + literalWord),
		regexp.MustCompile(`--(?:agent-)?token(?:=|'? +)` + literalWord),
	}
	rancher   = regexp.MustCompile(`(?i)k3s|rke2`)
	tokenFile = regexp.MustCompile(`[/-]token$`)
)

// literalWord leaves out what a shell would expand, which is a way to a token and not one.
const literalWord = `("[^"$\x60\n]+"|'[^'\n]+'|[^\s"'$\x60\\;&|]+)`

// WithoutTokens returns text with a mark in place of each token that joins a
// cluster, and those tokens. path is that of the file that holds text, if any.
// Other programs' credentials stay: a host needs to hear of their change.
func WithoutTokens(path, text string) (rest string, tokens []string) {
	if words := strings.Fields(text); len(words) == 1 && tokenFile.MatchString(path) && rancher.MatchString(path) {
		return tokenMark, words
	}
	text, tokens = withoutK0sTokens(path, text)
	patterns := shapedTokens
	if rancher.MatchString(path) || rancher.MatchString(text) {
		patterns = slices.Concat(patterns, rancherTokens)
	}
	for _, pattern := range patterns {
		var out strings.Builder
		end := 0
		for _, match := range pattern.FindAllStringSubmatchIndex(text, -1) {
			out.WriteString(text[end:match[2]] + tokenMark)
			tokens = append(tokens, strings.Trim(text[match[2]:match[3]], `"'`))
			end = match[3]
		}
		text = out.String() + text[end:]
	}
	return text, tokens
}
