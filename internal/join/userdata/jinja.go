package userdata

import (
	"fmt"
	"regexp"
	"strings"
)

// Variables are what a jinja template can ask of a host.
type Variables struct {
	HostName, Address string
}

var (
	tagStart  = regexp.MustCompile(`\{[{%#]`)
	literal   = regexp.MustCompile(`^[-+]?\s*(?:'([^'\\]*)'|"([^"\\]*)")\s*(-?)\}\}`)
	subscript = regexp.MustCompile(`\[\s*['"]([\w-]+)['"]\s*\]`)
	keyword   = regexp.MustCompile(`^[-+]?\s*([a-z]+)`)
	filter    = regexp.MustCompile(`^[\w.]+\s*\|\s*(\w+)`)
)

func (v Variables) lookUp(name string) (string, bool) {
	switch name {
	case "local_hostname", "v1.local_hostname", "ds.meta_data.local_hostname", "ds.meta_data.hostname", "ds.meta_data.public_hostname":
		return v.HostName, true
	case "ds.meta_data.local_ipv4", "ds.meta_data.public_ipv4":
		return v.Address, true
	}
	return "", false
}

// render works on the text before it is read as YAML, as cloud-init does.
func render(template string, variables Variables) (string, error) {
	// jinja does this to every template.
	template = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(template)
	var out strings.Builder
	for rest := template; ; {
		at := tagStart.FindStringIndex(rest)
		if at == nil {
			out.WriteString(rest)
			break
		}
		before, kind, tag := rest[:at[0]], rest[at[0]+1], rest[at[1]:]
		value, after, err := evaluate(kind, tag, variables)
		if err != nil {
			// The header is line 1.
			return "", fmt.Errorf("line %d has %w", 2+strings.Count(template[:len(template)-len(tag)], "\n"), err)
		}
		if strings.HasPrefix(tag, "-") {
			before = strings.TrimRight(before, blank)
		}
		out.WriteString(before)
		out.WriteString(value)
		rest = after
	}
	if out.Len() > MaxSize {
		return "", errTooLarge
	}
	return out.String(), nil
}

// evaluate is given what follows the start of a tag, and returns the tag's value and what follows its end.
func evaluate(kind byte, tag string, variables Variables) (value, after string, err error) {
	const advice = "Use only the host-name and address variables, and encode a file in base64 to keep jinja out of it"
	end := "}}"
	switch kind {
	case '%':
		name := ""
		if match := keyword.FindStringSubmatch(tag); match != nil {
			name = match[1]
		}
		return "", "", fmt.Errorf("the jinja statement %s. %s", named(name), advice)
	case '#':
		end = "#}"
	default:
		if match := literal.FindStringSubmatch(tag); match != nil {
			return match[1] + match[2], trimIf(match[3] != "", tag[len(match[0]):]), nil
		}
	}
	body, after, closed := strings.Cut(tag, end)
	if !closed {
		return "", "", fmt.Errorf("a jinja tag {%c that is never closed. %s", kind, advice)
	}
	body, trim := strings.CutSuffix(body, "-")
	after = trimIf(trim, after)
	if kind == '#' {
		// cloud-init sets trim_blocks.
		return "", strings.TrimPrefix(after, "\n"), nil
	}

	name := subscript.ReplaceAllStringFunc(strings.Trim(strings.TrimLeft(body, "-+"), blank), func(key string) string {
		return "." + strings.ReplaceAll(subscript.FindStringSubmatch(key)[1], "-", "_")
	})
	if match := filter.FindStringSubmatch(name); match != nil {
		return "", "", fmt.Errorf("the jinja filter %s. %s", named(match[1]), advice)
	}
	value, known := variables.lookUp(name)
	if !known {
		return "", "", fmt.Errorf("the unknown jinja variable %s. %s", named(name), advice)
	}
	return value, after, nil
}

func trimIf(trim bool, text string) string {
	if trim {
		return strings.TrimLeft(text, blank)
	}
	return text
}
