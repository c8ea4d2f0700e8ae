package cli

import (
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/sandpit-project/sandpit/internal/isolate"
)

func walk(parent *cobra.Command, visit func(*cobra.Command)) {
	for _, cmd := range parent.Commands() {
		if !cmd.Hidden {
			visit(cmd)
			walk(cmd, visit)
		}
	}
}

func walkFlags(visit func(*cobra.Command, *pflag.Flag)) {
	walk(Root(), func(cmd *cobra.Command) {
		cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
			if !flag.Hidden {
				visit(cmd, flag)
			}
		})
	})
}

func TestHelpHasOneStyle(t *testing.T) {
	summary, usage := regexp.MustCompile(`^[A-Z].{5,74}[^.]$`), regexp.MustCompile(`^[^A-Z].*[^.]$`)
	walk(Root(), func(cmd *cobra.Command) {
		if !summary.MatchString(cmd.Short) {
			t.Errorf("%s: want a short line with a capital and no full stop, not %q", cmd.CommandPath(), cmd.Short)
		}
	})
	walkFlags(func(cmd *cobra.Command, flag *pflag.Flag) {
		value, _ := pflag.UnquoteUsage(flag)
		if !usage.MatchString(flag.Usage) || value != strings.ToUpper(value) {
			t.Errorf("%s --%s: want a lower-case phrase that names any value as `VALUE`, not %q", cmd.CommandPath(), flag.Name, flag.Usage)
		}
		if repeats := strings.HasSuffix(flag.Value.Type(), "Slice") || strings.HasSuffix(flag.Value.Type(), "Array"); repeats && !strings.Contains(flag.Usage, "repeat") {
			t.Errorf("%s --%s doesn't say that it is repeatable", cmd.CommandPath(), flag.Name)
		}
	})
}

func TestAFlagMeansTheSameEverywhere(t *testing.T) {
	first, letters := map[string]*pflag.Flag{}, map[string]string{}
	walkFlags(func(cmd *cobra.Command, flag *pflag.Flag) {
		if cmd.Name() == "promote" && flag.Name == "status" {
			return // asks for a status, where export's chooses by one
		}
		if first[flag.Name] == nil {
			first[flag.Name] = flag
		}
		other := first[flag.Name]
		if kind := flag.Value.Type(); flag.Shorthand != other.Shorthand || (kind == "bool") != (other.Value.Type() == "bool") ||
			strings.HasPrefix(kind, "string") != strings.HasPrefix(other.Value.Type(), "string") {
			t.Errorf("%s --%s has another letter or kind of value than elsewhere", cmd.CommandPath(), flag.Name)
		}
		if name := letters[flag.Shorthand]; flag.Shorthand != "" && name != "" && name != flag.Name {
			t.Errorf("%s: -%s is --%s here, and --%s elsewhere", cmd.CommandPath(), flag.Shorthand, flag.Name, name)
		}
		letters[flag.Shorthand] = flag.Name
	})
}

func TestWhatListsOrReportsHasJSON(t *testing.T) {
	walk(Root(), func(cmd *cobra.Command) {
		verb, _, _ := strings.Cut(cmd.Short, " ")
		if slices.Contains([]string{"List", "Show", "Check", "Compare", "Warn", "Try", "Say", "Report"}, verb) && cmd.Flags().Lookup("json") == nil {
			t.Errorf("%s lacks --json", cmd.CommandPath())
		}
	})
}

// refusalOf parses a command line as Main does, but no command gets to run.
func refusalOf(args ...string) string {
	root := Root()
	walk(root, func(cmd *cobra.Command) { cmd.RunE = func(*cobra.Command, []string) error { return nil } })
	root.SetOut(io.Discard)
	root.SetArgs(args)
	if err := root.Execute(); err != nil {
		return err.Error()
	}
	return ""
}

func TestWrongUseNamesTheNextStep(t *testing.T) {
	walk(Root(), func(cmd *cobra.Command) {
		if cmd.DisableFlagParsing {
			return
		}
		path := strings.Fields(cmd.CommandPath())[1:]
		for _, wrong := range [][]string{{"--nonsense"}, {}, {"a", "b", "c", "d"}} {
			said := refusalOf(slices.Concat(path, wrong)...)
			if said == "" && len(wrong) == 1 || said != "" && !strings.Contains(said, "`sandpit ") || strings.Contains(said, "(s)") {
				t.Errorf("%s %s: %q", cmd.CommandPath(), wrong, said)
			}
		}
	})
	for line, want := range map[string]string{
		"drift":                           "an argument is missing\nusage: sandpit drift SIM",
		"drift a b":                       `unexpected argument "b"`,
		"drift a":                         "give --against",
		"sim serve a --stdio --listen 80": "--listen and --stdio don't go together",
		"sim serv":                        `unknown command "serv" (did you mean serve?)`,
		"expot":                           `unknown command "expot" (did you mean export`,
		"help nonsense":                   `unknown command "nonsense"`,
	} {
		if said := refusalOf(strings.Fields(line)...); !strings.Contains(said, want) {
			t.Errorf("%s: got %q, want %q", line, said, want)
		}
	}
}

// This test binary registers no back end, as on macOS and Windows.
func TestCommandsThatNeedWallsSaySo(t *testing.T) {
	for _, line := range []string{"run -- true", "exec box -- true", "test", "verify", "serve", "mcp", "diff", "apply"} {
		root := Root()
		root.SetArgs(strings.Fields(line))
		if err := root.Execute(); !errors.Is(err, isolate.ErrNoBackend) {
			t.Errorf("%s: %v", line, err)
		}
	}
}
