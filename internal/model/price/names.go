package price

import (
	"strings"

	"github.com/sandpit-project/sandpit/internal/lazy"
)

var (
	// maker matches what Bedrock and the routers put before a model's name.
	maker = lazy.Regexp(`^(.*/)?([a-z-]+\.)?((anthropic|openai|xai|deepseek|mistral|moonshotai)\.)|^.*/`)
	// version matches the endings that leave a model's price as it is.
	version = lazy.Regexp(`([-@]20\d\d-?\d\d-?\d\d|` +
		`-v\d:\d|(-\d)-v1|@default|-customtools|:(nitro|floor|exacto))$`)
)

// Spellings returns the names by which a model may be listed, from the one given to the plainest: its maker's,
// without a date.
func Spellings(model string) []string {
	name := strings.ToLower(model)
	if strings.HasPrefix(name, "arn:") {
		name = name[strings.LastIndex(name, "/")+1:]
	}
	spellings := append([]string{model}, versionless(name)...)
	if prefix := Prefix(name); prefix != "" {
		spellings = append(spellings, versionless(name[len(prefix):])...)
	}
	if plainest := spellings[len(spellings)-1]; strings.HasPrefix(plainest, "claude-") {
		spellings = append(spellings, strings.ReplaceAll(plainest, ".", "-"))
	}
	return spellings
}

// Prefix returns what stands before the maker's own name for a model, such as "us.anthropic." or "openai/".
func Prefix(model string) string { return maker().FindString(model) }

func versionless(name string) []string {
	names := []string{name}
	for range 3 {
		if shorter := version().ReplaceAllString(name, "$2"); shorter != name {
			names, name = append(names, shorter), shorter
		}
	}
	return names
}
