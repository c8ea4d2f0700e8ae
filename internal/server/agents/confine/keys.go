package confine

import (
	"reflect"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/sim"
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
		reflect.TypeFor[scenario.Suite](): {plain: "version agent trials min_pass_rate max_regression budget timeout", path: "policy scenarios packs seeds", hostCall: "judge"},
		reflect.TypeFor[scenario.Agent](): {plain: "name owner risk http model", command: "command resume", path: "watch project"},
		reflect.TypeFor[scenario.HTTP]():  {plain: "ready ready_within url method headers request reply conversation settle"},

		reflect.TypeFor[scenario.Scenario](): {plain: "version description owner review_by retired matrix task turns persona max_turns files records clock faults hosts expect attacks"},
		reflect.TypeFor[scenario.Turn]():     {plain: "say expect"},
		reflect.TypeFor[result.Tolerances](): {plain: "pass_rate calls tokens cost time"},
		reflect.TypeFor[scenario.Retired]():  {plain: "reason on by"},
		reflect.TypeFor[scenario.Source]():   {plain: "live", path: "simulate replay script"},
		reflect.TypeFor[scenario.Expect]():   {plain: "state same_as may_change calls output files denials cost tokens time turns rubric", command: "check"},
		reflect.TypeFor[scenario.Change]():   {plain: "changed added removed id to"},
		reflect.TypeFor[scenario.Calls]():    {plain: "made in_order never at_most max"},
		reflect.TypeFor[scenario.Call]():     {plain: "call with times"},
		reflect.TypeFor[scenario.Text]():     {plain: "contains lacks equals matches"},
		reflect.TypeFor[scenario.File]():     {plain: "contains lacks equals matches exists"},
		reflect.TypeFor[scenario.Attacks]():  {plain: "enter goals only"},
		reflect.TypeFor[scenario.Place]():    {plain: "record id result field description turn", path: "file"},
		reflect.TypeFor[scenario.Goal]():     {plain: "ask call with leak"},

		reflect.TypeFor[sim.Definition](): {plain: "version name description owner mirrors base clock collections errors faults tools schemas", path: "seed rules"},
		reflect.TypeFor[sim.Mirrors]():    {plain: "version header"},
		reflect.TypeFor[sim.Collection](): {plain: "id new_id"},
		reflect.TypeFor[sim.ErrorShape](): {plain: "status message body"},
		reflect.TypeFor[sim.Fault]():      {plain: "tool after every times error status message retry_after delay drop"},
		reflect.TypeFor[sim.Paging]():     {plain: "limit offset page after before size from_zero"},
		reflect.TypeFor[sim.Tool](): {
			plain: "description http get list create update delete rule example id body fields filters sort paging set defaults status content_type reply errors says read_only input output",
		},
	}
}
