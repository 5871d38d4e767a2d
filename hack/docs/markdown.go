package main

import (
	"fmt"
	"regexp"
	"strings"
)

var (
	markup    = strings.NewReplacer(`\`, `\\`, "*", `\*`, "_", `\_`, "<", "&lt;", "[", `\[`, "~", `\~`, "$", `\$`)
	notInLink = regexp.MustCompile(`[^a-z0-9 _-]`)
)

// page is Markdown, written block by block.
type page struct{ strings.Builder }

func newPage(title, origin string) *page {
	p := &page{}
	fmt.Fprintf(p, "<!-- Written by make generate, from %s. Do not edit. -->\n", origin)
	p.block("# " + title)
	return p
}

func (p *page) block(text string) {
	if text != "" {
		fmt.Fprintf(p, "\n%s\n", text)
	}
}

func (p *page) fence(language, text string) {
	if text != "" {
		p.block("```" + language + "\n" + text + "\n```")
	}
}

func (p *page) table(titles []string, rows [][]string) {
	if len(rows) == 0 {
		return
	}
	lines := []string{"| " + strings.Join(titles, " | ") + " |", strings.Repeat("|---", len(titles)) + "|"}
	for _, row := range rows {
		line := "|"
		for _, cell := range row {
			line += " " + strings.ReplaceAll(cell, "|", `\|`) + " |"
		}
		lines = append(lines, line)
	}
	p.block(strings.Join(lines, "\n"))
}

// prose returns plain text on one line. What its author put in backticks stays code.
func prose(text string) string {
	parts := strings.Split(strings.Join(strings.Fields(text), " "), "`")
	for i := 0; i < len(parts); i += 2 {
		parts[i] = markup.Replace(parts[i])
	}
	return strings.Join(parts, "`")
}

func code(text string) string { return "`" + text + "`" }

// link leads to a heading of the same page.
func link(text, heading string) string { return fmt.Sprintf("[%s](#%s)", text, anchor(heading)) }

// anchor returns the one that GitHub gives a heading.
func anchor(heading string) string {
	return strings.ReplaceAll(notInLink.ReplaceAllString(strings.ToLower(heading), ""), " ", "-")
}
