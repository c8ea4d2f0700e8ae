package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/sandpit-project/sandpit/internal/gateway"
	"github.com/sandpit-project/sandpit/internal/model/wire"
	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/termtext"
	"github.com/sandpit-project/sandpit/internal/textfile"
)

// shownBodySize is how much of a body a list shows.
const shownBodySize = 2 << 10

// maxUnpackedSize bounds a compressed body that is shown unpacked.
const maxUnpackedSize = 32 << 20

func newPending() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "pending [ID]",
		Short: "Show what waits for your approval",
		Long: `Show the requests, tool calls and hosts that wait for a person, in all running
sandboxes. Long bodies are cut short, unless you give the ID.`,
		Example:           "  sandpit pending\n  sandpit approve k3x9a2bq",
		GroupID:           groupReview,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completePending,
		RunE: func(cmd *cobra.Command, args []string) error {
			id := strings.Join(args, "")
			list, _, err := findPending(id)
			if err != nil && len(list) == 0 {
				return err
			} else if err != nil {
				note(cmd, err.Error())
			}
			if asJSON {
				return printPendingJSON(cmd.OutOrStdout(), list)
			}
			for _, p := range list {
				printPending(cmd.OutOrStdout(), p, id != "")
			}
			if len(list) == 0 {
				note(cmd, "nothing waits")
			} else {
				note(cmd, fmt.Sprintf("next: sandpit approve %s, or sandpit deny %[1]s", list[0].ID))
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "list as JSON")
	return cmd
}

// findPending asks every sandbox at once, since a suspended one takes long to give up on. With an id, finding nothing
// is an error.
func findPending(id string) (_ []sandbox.Pending, holders map[string]*sandbox.Sandbox, _ error) {
	store, err := openStore()
	if err != nil {
		return nil, nil, err
	}
	all, _ := store.List("") // one that can't be opened has no supervisor to ask
	all = slices.DeleteFunc(all, func(s *sandbox.Sandbox) bool { return !s.IsLive() })
	lists, errs := make([][]sandbox.Pending, len(all)), make([]error, len(all))
	var asking sync.WaitGroup
	for i, s := range all {
		asking.Go(func() { lists[i], errs[i] = s.Pending(id) })
	}
	asking.Wait()
	holders = map[string]*sandbox.Sandbox{} // by the request's id, since two projects may use one name
	for i, some := range lists {
		for _, p := range some {
			holders[p.ID] = all[i]
		}
	}
	list := slices.Concat(lists...)
	slices.SortFunc(list, func(a, b sandbox.Pending) int { return a.Since.Compare(b.Since) })
	if id != "" && len(list) == 0 {
		errs = append(errs, fmt.Errorf("%s: %w; see `sandpit pending`", id, gateway.ErrNotPending))
	}
	return list, holders, errors.Join(errs...)
}

func completePending(*cobra.Command, []string, string) (ids []cobra.Completion, _ cobra.ShellCompDirective) {
	list, _, _ := findPending("")
	for _, p := range list {
		ids = append(ids, cobra.CompletionWithDesc(p.ID, termtext.Line(p.Kind)))
	}
	return ids, cobra.ShellCompDirectiveNoFileComp
}

// printPending puts a bar before each line of the agent's, so that none can pass for Sandpit's or for another request.
func printPending(out io.Writer, p sandbox.Pending, whole bool) {
	style := termtext.StyleFor(out)
	state := "the agent is waiting"
	if !p.Held {
		state = "an approval admits the agent's retry"
	} else if !p.HeldUntil.IsZero() && p.HeldUntil.Before(p.Expires) {
		state += fmt.Sprint(" for another ", max(time.Until(p.HeldUntil), 0).Round(time.Second))
	}
	fmt.Fprintf(out, "%s in %s: %s; runs out in %s\n", style.Bold(p.ID), p.Sandbox, state,
		time.Until(p.Expires).Round(time.Second))
	quote := func(text string) { fmt.Fprintln(out, style.Dim("  |"), termtext.Line(text)) }
	quote(p.Summary)
	for _, name := range slices.Sorted(maps.Keys(p.Header)) {
		for _, value := range p.Header[name] {
			quote(name + ": " + value)
		}
	}
	body, size := p.Body, p.BodySize
	if encoding := strings.Join(p.Header["Content-Encoding"], ","); encoding != "" {
		if unpacked, err := wire.ReadBody(bytes.NewReader(body), encoding, maxUnpackedSize); err == nil &&
			len(body) == size {
			body, size = unpacked, len(unpacked)
			fmt.Fprintln(out, style.Dim("  the body, unpacked:"))
		}
	}
	if !whole {
		body = body[:min(len(body), shownBodySize)]
	}
	if len(body) > 0 {
		quote("")
	}
	for line := range strings.Lines(string(body)) {
		quote(strings.TrimSuffix(line, "\n"))
	}
	if len(body) < size {
		fmt.Fprintln(out,
			style.Yellow(fmt.Sprintf("  and %s more: sandpit pending %s", textfile.Size(int64(size-len(body))), p.ID)))
	}
	fmt.Fprintln(out)
}

// printPendingJSON gives a body as text where it is text.
func printPendingJSON(out io.Writer, list []sandbox.Pending) error {
	type item struct {
		sandbox.Pending
		Text      string `json:"body,omitempty"`
		Binary    []byte `json:"body_base64,omitempty"`
		Truncated bool   `json:"body_truncated,omitempty"`
	}
	items := make([]item, len(list))
	for i, p := range list {
		if items[i] = (item{Pending: p, Truncated: len(p.Body) < p.BodySize}); utf8.Valid(p.Body) {
			items[i].Text = string(p.Body)
		} else {
			items[i].Binary = p.Body
		}
	}
	return printJSONList(out, items)
}
