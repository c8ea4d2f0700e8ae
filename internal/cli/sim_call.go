package cli

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/learn"
	"github.com/sandpit-project/sandpit/internal/termtext"
)

func simCallCommand() *cobra.Command {
	var flags simFlags
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "call SIM [TOOL [JSON | NAME=VALUE...]]",
		Short: "Call one of a simulator's tools, or list them",
		Long: `Call one tool and print its answer. Each call starts from the seed, unless --state
names a file. The status is 1 if the API answers with an error.`,
		Example: `  sandpit sim call sims/shop
  sandpit sim call sims/shop get_order id=1001
  sandpit sim call sims/shop refund_order '{"id": "1001"}' --state try.jsonl`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			state, err := flags.open(args[0], sim.Hooks{})
			if err != nil {
				return err
			}
			if len(args) == 1 {
				return printSimTools(cmd.OutOrStdout(), state.Simulator(), nil, asJSON)
			}
			arguments, err := simArguments(state.Simulator().Tools[args[1]], args[2:])
			if err != nil {
				return err
			}
			return printSimResult(cmd, state.Call(cmd.Context(), args[1], arguments), asJSON)
		},
	}
	flags.add(cmd)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the outcome, status, answer and changes as JSON")
	return cmd
}

func simArguments(tool *sim.Tool, words []string) (jsonvalue.Value, error) {
	if len(words) == 1 && strings.HasPrefix(strings.TrimSpace(words[0]), "{") {
		arguments, err := jsonvalue.ParseString(words[0])
		if err != nil {
			err = fmt.Errorf("the arguments: %w", err)
		}
		return arguments, err
	}
	arguments := jsonvalue.NewObject()
	for _, word := range words {
		name, value, ok := strings.Cut(word, "=")
		if !ok {
			return arguments, fmt.Errorf("%q is no argument; write NAME=VALUE, or one JSON object", word)
		}
		arguments.Set(name, jsonvalue.NewString(value))
	}
	if tool == nil {
		return arguments, nil
	}
	return tool.InputSchema().FromText(arguments), nil
}

func printSimResult(cmd *cobra.Command, result sim.Result, asJSON bool) (err error) {
	out, answered := cmd.OutOrStdout(), result.Outcome == sim.OK || result.Outcome == sim.APIError
	switch {
	case asJSON:
		err = printJSON(out, result)
	case !answered || result.Body.IsNull():
	case result.Body.Kind() == jsonvalue.String:
		_, err = fmt.Fprintln(out, termtext.Block(result.Text()))
	default:
		_, err = fmt.Fprintln(out, termtext.JSON(result.Body.Indented("  ")))
	}
	switch {
	case err != nil:
		return err
	case !answered:
		return errors.New(result.Problem)
	case result.Outcome == sim.APIError:
		return errCheckFailed
	case !asJSON:
		for _, change := range result.Changes {
			note(cmd, describeSimChange(change))
		}
	}
	return nil
}

// describeSimChange spells a change on one line: changed orders 1001: status "paid" -> "refunded".
func describeSimChange(change sim.Change) string {
	spell := func(value *jsonvalue.Value) string {
		if value == nil {
			return "(none)"
		}
		return value.String()
	}
	line, separator := fmt.Sprintf("%s %s %s", change.Kind, change.Collection, change.ID), ": "
	for _, field := range change.Fields {
		line = fmt.Sprintf("%s%s%s %s -> %s", line, separator, field.Path, spell(field.Before), spell(field.After))
		separator = ", "
	}
	return line
}

// printSimTools has a column for the scores, unless they are nil.
func printSimTools(out io.Writer, simulator *sim.Simulator, heldOut map[string]learn.Score, asJSON bool) error {
	type listed struct {
		ID       string      `json:"id"`
		HTTP     sim.Route   `json:"http,omitzero"`
		Action   string      `json:"action"`
		Subject  string      `json:"subject,omitempty"`
		Stateful bool        `json:"stateful"`
		Writes   bool        `json:"writes"`
		HeldOut  learn.Score `json:"held_out,omitzero"`
	}
	var list []listed
	var rows [][]string
	headings := []string{"TOOL", "DOES", "HTTP"}
	if heldOut != nil {
		headings = append(headings, "ON CALLS HELD OUT")
	}
	for _, tool := range simulator.AllTools() {
		action, subject := tool.Action()
		stateful := tool.Example == nil && tool.Todo == ""
		list = append(list, listed{tool.Name, tool.HTTP, action, subject, stateful, tool.Writes(), heldOut[tool.Name]})
		if tool.Example != nil {
			subject = "only"
		}
		route := ""
		if tool.HTTP.Path != "" {
			route = tool.HTTP.Method + " " + strings.TrimSuffix(simulator.Base, "/") + tool.HTTP.Path
		}
		row := []string{tool.Name, strings.TrimSpace(action + " " + subject), route, describeScore(heldOut[tool.Name])}
		rows = append(rows, row[:len(headings)])
	}
	if asJSON {
		return printJSONList(out, list)
	}
	return printTable(out, headings, rows)
}
