package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/sandpit-project/sandpit/internal/report/plain"
	"github.com/sandpit-project/sandpit/internal/termtext"
)

const (
	markdownItems, markdownRows = 10, 40
	// maxMarkdown leaves room under GitHub's 65,536 characters for a comment.
	maxMarkdown = 60_000
)

// Markdown writes a comment for a pull request.
func (r *Report) Markdown(w io.Writer) error {
	blocks := []string{"### Sandpit: " + markdownText(r.headline()), markdownText(r.context())}
	var causes, figures, warnings []string
	for _, cause := range r.Run.Causes {
		causes = append(causes, "**"+markdownText(string(cause.Kind))+"**: "+markdownText(cause.Text))
	}
	for _, f := range r.figures() {
		figures = append(figures,
			fmt.Sprintf("| %s | **%s** | %s |\n", f.label, markdownText(f.value), markdownText(f.detail)))
	}
	blocks = append(blocks, markdownList(causes, len(causes)))
	if figures != nil {
		blocks = append(blocks, "| Measure | Result | Detail |\n|---|--:|---|\n"+strings.Join(figures, ""))
	}
	var basis []string
	for _, line := range r.basis() {
		basis = append(basis, markdownText(plain.Capital(line)+"."))
	}
	blocks = append(append(blocks, markdownList(basis, len(basis))), r.markdownBaseline()...)
	blocks = append(blocks, r.markdownScenarios(), r.markdownSurvivors())
	for _, warning := range r.Run.Warnings {
		warnings = append(warnings, "Warning: "+markdownText(warning))
	}
	blocks = append(append(blocks, markdownList(warnings, len(warnings))), r.markdownFailures()...)

	var text strings.Builder
	for _, block := range blocks {
		if text.Len()+len(block) > maxMarkdown {
			text.WriteString("The rest is left out for length.\n")
			break
		} else if block != "" {
			text.WriteString(strings.TrimSuffix(block, "\n") + "\n\n")
		}
	}
	_, err := io.WriteString(w, text.String())
	return err
}

func markdownList(items []string, total int) (text string) {
	shown := first(items, markdownItems)
	for _, item := range shown {
		text += "- " + item + "\n"
	}
	if total > len(shown) {
		text += fmt.Sprintf("- and %d more\n", total-len(shown))
	}
	return text
}

func (r *Report) markdownScenarios() string {
	some, others := r.someScenarios(markdownRows)
	if some == nil {
		return ""
	}
	text := "| Scenario | Result | Passed | Under attack |\n|---|---|--:|--:|\n"
	for _, s := range some {
		_, word := standing(s)
		text += fmt.Sprintf("| %s | %s | %s | %s |\n", markdownText(s.Name), word, passes(s.Plain), passes(s.Attacked))
	}
	if others > 0 {
		text += fmt.Sprintf("| and %d more | | | |\n", others)
	}
	return text
}

func (r *Report) markdownFailures() (blocks []string) {
	shown := first(r.failures, markdownItems)
	for _, trial := range shown {
		lines := termtext.Block(strings.Join(explanation(trial, shortText), "\n"))
		fence := "```"
		for strings.Contains(lines, fence) {
			fence += "`"
		}
		blocks = append(blocks, fmt.Sprintf("**%s**: %s\n\n%stext\n%s\n%[3]s", plain.Status(trial.Status),
			markdownText(r.title(trial)), fence, lines))
	}
	if others := r.notPassed() - len(shown); others > 0 {
		blocks = append(blocks, fmt.Sprintf("And %d more that didn't pass.", others))
	}
	return blocks
}

// markdownText keeps text from becoming markup, a link, a mention or a reference to an issue.
func markdownText(text string) string {
	var out strings.Builder
	text = termtext.Line(plain.Clip(text, shortText))
	for i, r := range text {
		if strings.ContainsRune("\\`*_[]<>|~&$#!", r) {
			out.WriteByte('\\')
		}
		out.WriteRune(r)
		// Links and mentions are found after escapes are undone, so only a character in between stops them.
		if r == '@' || r == '#' || strings.HasPrefix(text[i:], "://") ||
			strings.HasPrefix(strings.ToLower(text[max(i-2, 0):]), "www.") {
			out.WriteString("&#8203;")
		}
	}
	return out.String()
}
