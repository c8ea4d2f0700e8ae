package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sandpit-project/sandpit/internal/plan"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/policyfile"
	"github.com/sandpit-project/sandpit/internal/policytool"
	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/termtext"
)

// plannedRecord is the record that run would make here from a policy, with its profiles applied.
func plannedRecord(rules policy.Policy) (store sandbox.Store, record sandbox.Record, err error) {
	record.Policy = rules
	if record.Project, err = currentProject(); err != nil {
		return store, record, err
	}
	if record.Host, err = plan.CurrentHost(); err != nil {
		return store, record, err
	}
	if store, err = openStore(); err != nil {
		return store, record, err
	}
	record.Policy, err = store.ResolvePolicy(record, sandbox.Options{Lookup: os.LookupEnv})
	return store, record, err
}

func placeOf(record sandbox.Record) policytool.Place {
	return policytool.Place{Project: record.Project, Home: record.Host.Home}
}

func newPolicyCheck() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "check [FILE]",
		Short: "Warn of dangerous grants and rules that can't work",
		Long: `Warn of dangerous grants and rules that can't work. Nothing that the policy
names is run, so it is safe on one that you don't trust yet.

The exit status is 1 for an error or a danger, and 0 if there are only notes.`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			file, err := readPolicyArg(args)
			if err != nil {
				return err
			}
			store, record, err := plannedRecord(file.Policy)
			if err != nil {
				return err
			}
			findings := policytool.Check(record.Policy, placeOf(record))
			if _, err := store.Preview(record); err != nil {
				findings = slices.Insert(findings, 0, policytool.Finding{
					ID: "refused", Level: policytool.Broken, Subject: "a run would not start", Text: err.Error(),
				})
			}
			if asJSON {
				err = printJSONList(cmd.OutOrStdout(), findings)
			} else {
				printAdvice(cmd, file.Path, findings)
			}
			if err == nil && slices.ContainsFunc(findings, func(f policytool.Finding) bool {
				return f.Level != policytool.Note
			}) {
				return errCheckFailed
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func printAdvice(cmd *cobra.Command, path string, findings []policytool.Finding) {
	out := cmd.OutOrStdout()
	style := termtext.StyleFor(out)
	for _, f := range findings {
		colour := style.Red
		if f.Level == policytool.Note {
			colour = style.Yellow
		}
		fmt.Fprintf(out, "%s %s\n       %s\n", colour(fmt.Sprintf("%-6s", f.Level)), termtext.Line(f.Subject),
			termtext.Line(f.Text))
	}
	if len(findings) == 0 {
		fmt.Fprintln(out, termtext.Line(path)+": no dangerous grants")
	}
}

func newPolicyExplain() *cobra.Command {
	var f policyFlags
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "explain [METHOD] URL | HOST[:PORT] | PATH",
		Short: "Say what would happen to a request or a path, and why",
		Long: `Say what a new sandbox would do with a request or a path, and which rule decides.
Nothing is sent or looked up. A path is what exists here, or starts with /, . or ~.`,
		Example: `  sandpit policy explain POST https://api.example.com/orders
  sandpit policy explain --profile claude-code api.anthropic.com
  sandpit policy explain ~/.ssh/id_ed25519`,
		Args: cobra.RangeArgs(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			explanation, err := f.explain(cmd, args)
			if err != nil {
				return err
			} else if asJSON {
				return printJSON(cmd.OutOrStdout(), explanation)
			}
			printExplanation(cmd, explanation)
			return nil
		},
	}
	f.add(cmd)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

// peek is resolve for a command that enforces nothing, and so needs no trust.
func (f *policyFlags) peek(cmd *cobra.Command) (policy.Policy, error) {
	project, err := currentProject()
	if err != nil {
		return policy.Policy{}, err
	}
	path := f.file
	if path == "" {
		if path = policyfile.Find(dirInProject(project), project); path == "" {
			return f.over(policy.Policy{Version: 1})
		}
	}
	file, err := readPolicyArg([]string{path})
	if err != nil {
		return policy.Policy{}, err
	}
	if store, err := openStore(); err == nil && f.file == "" && !file.IsTrusted(store.State) {
		note(cmd, path+" is not trusted yet; this is what it would do")
	}
	return f.over(file.Policy)
}

func (f *policyFlags) explain(cmd *cobra.Command, args []string) (none policytool.Explanation, err error) {
	rules, err := f.peek(cmd)
	if err != nil {
		return none, err
	}
	store, record, err := plannedRecord(rules)
	if err != nil {
		return none, err
	}
	method, target := policy.Method("GET"), args[len(args)-1]
	if len(args) == 2 {
		if err := method.UnmarshalText([]byte(args[0])); err != nil {
			return none, fmt.Errorf("method: %w", err)
		}
	}
	if _, err := os.Lstat(target); len(args) == 2 || err != nil && strings.IndexAny(target, "/.~") != 0 {
		return policytool.ExplainURL(record.Policy, string(method), target)
	}
	if target == "~" || strings.HasPrefix(target, "~/") {
		target = record.Host.Home + target[1:]
	}
	if target, err = filepath.Abs(target); err != nil {
		return none, err
	}
	preview, err := store.Preview(record)
	sight := policytool.Sight{
		Place: placeOf(record), State: string(store.State), Shown: preview.Shown, Hidden: preview.Hidden,
	}
	return policytool.ExplainPath(record.Policy, sight, target), err
}

func printExplanation(cmd *cobra.Command, e policytool.Explanation) {
	out := cmd.OutOrStdout()
	fmt.Fprintf(out, "%s: %s\n  %s\n", termtext.StyleFor(out).Bold(e.Outcome), termtext.Line(e.Target),
		termtext.Line(e.Reason))
	if e.Rule != "" {
		fmt.Fprintln(out, "  rule:", termtext.Line(e.Rule))
	}
	for _, text := range e.Notes {
		fmt.Fprintln(out, " ", termtext.Line(text))
	}
}
