package join

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/join/userdata"
)

const (
	redacted = "[redacted]"
	// hostTail is how many bytes of output runner.sh keeps.
	hostTail = 8192

	tailLines  = 8
	maxLine    = 300
	maxTail    = 1000
	maxCommand = 200
	// A shorter line of a file, such as "else", is hidden only where it stands alone.
	minLine   = 8
	minSecret = 4
)

var (
	// The last group of each is a secret.
	labelled = []*regexp.Regexp{
		regexp.MustCompile(`(?i)(?:token|passw(?:or)?d|secret|credentials?|key|key-data|\bauth)["']?(?:=|:[ \t]*)("[^"\n]+"|'[^'\n]+'|[^\s"']+)`),
		regexp.MustCompile(`(?i)(?:--[\w-]*(?:token|password|secret|key)'?|\bbearer|authorization: *basic) +("[^"\n]+"|'[^'\n]+'|[^\s"']+)`),
		regexp.MustCompile(`(?:://|(?:-u|--user)'?[ =]["']?)[^\s/:@]*:([^\s/@"']+)`),
	}
	// In output, "token: " is more often the middle of a sentence than a label.
	prose = regexp.MustCompile(`^[A-Za-z][a-z]{0,11}[:,.]?$`)

	pemBlock   = regexp.MustCompile(`(?s)-----BEGIN [A-Z0-9 ]+-----.*?(-----END [A-Z0-9 ]+-----|$)`)
	tokenShape = regexp.MustCompile(`\b[a-z0-9]{6}\.[a-z0-9]{16}\b|\bK10[0-9a-f]{64}\S*`)
	longWord   = regexp.MustCompile(`[A-Za-z0-9+/]{32,}=*`)
	hexWord    = regexp.MustCompile(`[0-9a-f]{32}`)
	colour     = regexp.MustCompile(`\x1b\[[0-9;]*[A-Za-z]`)
)

// redactor hides what one piece of bootstrap data holds, and what looks like a secret.
type redactor struct {
	// secrets and lines have the longest first, since one may contain another.
	secrets, lines []string
}

func newRedactor(config userdata.Config) redactor {
	var r redactor
	collect := func(path, text string) {
		_, tokens := userdata.WithoutTokens(path, text)
		for _, token := range tokens {
			// The part after the ID or the CA's hash is a secret by itself.
			r.secrets = append(r.secrets, token, token[strings.LastIndexAny(token, ".:")+1:])
		}
		for _, pattern := range labelled {
			for _, match := range pattern.FindAllStringSubmatch(text, -1) {
				r.secrets = append(r.secrets, strings.Trim(match[1], `"'`))
			}
		}
	}
	for _, command := range slices.Concat(config.BootCmd, config.RunCmd, []string{config.Script}) {
		collect("", command)
	}
	for _, file := range config.Files {
		collect(file.Path, file.Content)
		if words := strings.Fields(file.Content); len(words) == 1 {
			r.secrets = append(r.secrets, words[0])
		}
		for line := range strings.Lines(file.Content) {
			r.lines = append(r.lines, strings.TrimSpace(line))
		}
	}
	r.secrets, r.lines = longestFirst(r.secrets, minSecret), longestFirst(r.lines, 1)
	return r
}

func longestFirst(texts []string, shortest int) []string {
	texts = slices.DeleteFunc(texts, func(text string) bool { return len(text) < shortest })
	slices.SortFunc(texts, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	return slices.Compact(texts)
}

func (r redactor) redact(text string) string {
	text = pemBlock.ReplaceAllString(colour.ReplaceAllString(text, ""), redacted)
	for _, line := range r.lines {
		if len(line) >= minLine {
			text = strings.ReplaceAll(text, line, redacted)
		}
	}
	for _, secret := range r.secrets {
		text = strings.ReplaceAll(text, secret, redacted)
	}
	text = tokenShape.ReplaceAllString(text, redacted)
	for _, pattern := range labelled {
		text = pattern.ReplaceAllStringFunc(text, func(match string) string {
			value := pattern.FindStringSubmatch(match)[1]
			label := strings.TrimSuffix(match, value)
			if strings.HasSuffix(label, ": ") && prose.MatchString(value) {
				return match
			}
			return label + redacted
		})
	}
	return longWord.ReplaceAllStringFunc(text, func(word string) string {
		// A long path is neither hexadecimal nor of both cases with digits.
		if hexWord.MatchString(word) || strings.ContainsFunc(word, unicode.IsUpper) && strings.ContainsFunc(word, unicode.IsDigit) {
			return redacted
		}
		return word
	})
}

func (r redactor) command(text string) string { return oneLine(r.redact(text), maxCommand) }

// tail returns the last lines of output as one. It cuts only what it has redacted.
func (r redactor) tail(output string) string {
	if len(output) >= hostTail {
		// The host's cut may have gone through a secret.
		_, output, _ = strings.Cut(output, "\n")
	}
	var kept []string
	size := 0
	for _, line := range slices.Backward(strings.Split(r.redact(output), "\n")) {
		if slices.Contains(r.lines, strings.TrimSpace(line)) {
			line = redacted
		}
		line = oneLine(line, maxLine)
		if line == "" || len(kept) > 0 && kept[0] == line {
			continue
		}
		if size += len(line); size > maxTail || len(kept) == tailLines {
			break
		}
		kept = slices.Insert(kept, 0, line)
	}
	if len(kept) == 0 {
		return ""
	}
	return "`" + strings.Join(kept, " | ") + "`."
}

func oneLine(text string, limit int) string {
	text = strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }), " ")
	if len(text) > limit {
		text = text[:limit] + "..."
	}
	return strings.ToValidUTF8(text, "")
}
