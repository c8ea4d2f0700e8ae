package infer

import (
	"crypto/sha256"
	"fmt"
	"io"
	"slices"
	"strings"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/recording"
)

// SourceFileName is where a drafted simulator lists the digests of its source, one a line. A drift
// check reads it, since a simulator is bound to agree with what it was made from.
const SourceFileName = "source.sum"

// Digests name the source's content, however it is spelled: one for a description, or one for each
// call of a recording.
func (s Source) Digests() (digests []string) {
	if s.Recording == nil {
		return []string{s.documentDigest}
	}
	for _, entry := range s.Recording.Entries {
		if entry.HTTP != nil || entry.Call != nil {
			digests = append(digests, EntryDigest(entry))
		}
	}
	slices.Sort(digests)
	return slices.Compact(digests)
}

// EntryDigest names a recorded call. It leaves out what an import or masking would change, where the
// call's time tells it from a later one.
func EntryDigest(entry recording.Entry) string {
	var what, content jv.Value
	if e := entry.HTTP; e != nil {
		address, _, _ := strings.Cut(e.URL, "?")
		what = jv.NewString(fmt.Sprint(e.Method, address, e.Status))
		content = jv.NewArray(jv.NewString(e.URL), jv.NewString(string(e.Request.Body())),
			jv.NewString(string(e.Response.Body())))
	} else {
		what = jv.NewString(entry.Call.Tool)
		content = jv.NewArray(entry.Call.Arguments, jv.NewString(entry.Call.Result))
	}
	if !entry.Time.IsZero() {
		content = jv.NewInt(entry.Time.UnixMilli())
	}
	return digestOf(jv.NewArray(what, content))
}

func digestOf(value jv.Value) string {
	sum := sha256.New()
	writeSorted(sum, value)
	return fmt.Sprintf("%.12x", sum.Sum(nil))
}

// writeSorted spells a value so that the order of keys makes no difference.
func writeSorted(out io.Writer, value jv.Value) {
	fmt.Fprintf(out, "%d %d %q", value.Kind(), value.Len(), value.Text())
	for _, item := range value.Items() {
		writeSorted(out, item)
	}
	byKey := func(a, b jv.Member) int { return strings.Compare(a.Key, b.Key) }
	for _, member := range slices.SortedFunc(slices.Values(value.Members()), byKey) {
		fmt.Fprintf(out, "%q", member.Key)
		writeSorted(out, member.Value)
	}
}
