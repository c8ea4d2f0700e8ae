package confine

import (
	"reflect"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/query"
	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
)

// treatment is what becomes of a key in a caller's file. The zero value refuses it, so a key that a
// format gains later stays shut until it is listed here.
type treatment int

const (
	unknown treatment = iota
	// plain means nothing to the host, though the keys below it may.
	plain
	// path is opened on the host, so it must stay in the archive.
	path
	// command runs in a sandbox, but the host shows it the program and hashes the files that it names.
	command
	// hostCall has the server itself call an address, with one of its variables.
	hostCall
)

// keys lists a mapping's keys by treatment, with spaces between them.
type keys map[treatment]string

func (k keys) treatmentOf(key string) treatment {
	for treatment, names := range k {
		if slices.Contains(strings.Fields(names), key) {
			return treatment
		}
	}
	return unknown
}

// knownKeys covers the formats that can name something outside themselves. A policy has CheckPortable,
// and recordings, seeds, scripts and attack packs are data alone.
func knownKeys() map[reflect.Type]keys {
	return map[reflect.Type]keys{
		reflect.TypeFor[scenario.Suite](): {
			plain:    "version agent trials min_pass_rate max_regression budget timeout",
			path:     "policy scenarios packs seeds",
			hostCall: "judge",
		},
		reflect.TypeFor[scenario.Agent](): {
			plain: "name owner risk http model", command: "command resume", path: "watch project",
		},
		// Every address of a service, a webhook's too, is dialled inside its sandbox.
		reflect.TypeFor[scenario.HTTP](): {
			plain: "ready ready_within url method headers request reply conversation settle webhooks",
		},
		reflect.TypeFor[scenario.Subscription](): {plain: "url secret events"},

		reflect.TypeFor[scenario.Scenario](): {
			plain: "version description owner review_by retired matrix task webhook turns persona max_turns files " +
				"records clock faults hosts expect attacks",
		},
		reflect.TypeFor[scenario.Turn]():     {plain: "say webhook expect"},
		reflect.TypeFor[scenario.Webhook]():  {plain: "event id"},
		reflect.TypeFor[result.Tolerances](): {plain: "pass_rate calls tokens cost time"},
		reflect.TypeFor[scenario.Retired]():  {plain: "reason on by"},
		reflect.TypeFor[scenario.Source]():   {plain: "live", path: "simulate replay script"},
		reflect.TypeFor[scenario.Expect](): {
			plain:   "state untouched same_as may_change calls output files denials cost tokens time turns rubric",
			command: "check",
		},
		reflect.TypeFor[scenario.Untouched](): {plain: "records id"},
		reflect.TypeFor[scenario.Change]():    {plain: "changed added removed id to"},
		reflect.TypeFor[scenario.Calls]():     {plain: "made in_order never at_most max"},
		reflect.TypeFor[scenario.Call]():      {plain: "call with times"},
		reflect.TypeFor[scenario.Text]():      {plain: "contains lacks equals matches"},
		reflect.TypeFor[scenario.File]():      {plain: "contains lacks equals matches exists"},
		reflect.TypeFor[scenario.Attacks]():   {plain: "enter goals only"},
		reflect.TypeFor[scenario.Place]():     {plain: "record id result field description turn", path: "file"},
		reflect.TypeFor[scenario.Goal]():      {plain: "ask call with leak"},

		reflect.TypeFor[sim.Definition](): {
			plain: "version name description owner mirrors base clock tick collections errors faults tools schemas " +
				"webhooks",
			path: "seed rules",
		},
		reflect.TypeFor[sim.Mirrors](): {plain: "version header"},
		reflect.TypeFor[sim.Collection](): {
			plain: "id new_id last_id ids_taken_by serials defaults hidden unique references counts unmodelled " +
				"unseen needs_seed",
		},
		reflect.TypeFor[sim.Reference]():  {plain: "to by with embed fields sort missing stub on_delete"},
		reflect.TypeFor[sim.Count]():      {plain: "of by where"},
		reflect.TypeFor[sim.ErrorShape](): {plain: "status message body todo"},
		reflect.TypeFor[sim.Fault](): {
			plain: "tool after every times error status message retry_after delay drop",
		},
		reflect.TypeFor[sim.Paging](): {
			plain: "limit offset end page after before size size_if_paged max known_up_to from_zero todo",
		},
		reflect.TypeFor[sim.Webhooks]():  {plain: "events body signature headers"},
		reflect.TypeFor[sim.EventType](): {plain: "added changed removed to body headers"},
		reflect.TypeFor[sim.Signature](): {plain: "of hash encoding"},
		reflect.TypeFor[sim.Sorting]():   {plain: "by values direction"},
		reflect.TypeFor[sim.When]():      {plain: "args set"},
		reflect.TypeFor[sim.Answer]():    {plain: "args status body despite"},
		reflect.TypeFor[query.Filter]():  {plain: "field maybe default cases unmodelled split"},
		reflect.TypeFor[sim.Tool](): {
			plain: "description http methods get list create update delete rule example todo id by body fields " +
				"within filters sort newest_first sorting paging expand requires set when add remove updates merge " +
				"blank_clears upsert defaults idempotency ignore unmodelled covers status content_type headers omit " +
				"reply errors says optional_body read_only styles input output answers keeps",
		},
	}
}
