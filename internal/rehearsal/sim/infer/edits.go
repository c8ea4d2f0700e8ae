package infer

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/sandpit-project/sandpit/internal/config"
	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/naming"
	"github.com/sandpit-project/sandpit/internal/textfile"
)

// GeneratedFileName is where a drafted simulator keeps a digest of each value that was generated, by which
// a later draft tells hand edits from them.
const GeneratedFileName = "generated.sum"

// maxSumSize limits the files of digests.
const maxSumSize = 64 << 20

// earlier is a simulator that is being improved.
type earlier struct {
	*sim.Simulator
	text []byte
	// written is its sim.yaml, and generated the digests of what that held before any edit.
	written, generated jv.Value
	source             []string
}

func openEarlier(path string) (_ *earlier, err error) {
	e := &earlier{}
	if e.Simulator, err = sim.Load(path); err != nil {
		return nil, err
	}
	var own sim.Definition // without what loading adds
	if e.text, err = textfile.Read(sim.FileOf(path), config.MaxSize); err == nil {
		err = config.Parse(sim.FileOf(path), e.text, &own)
	}
	if err == nil {
		e.written, err = treeOf(own)
	}
	// Without these files, everything counts as written by hand.
	sums, _ := textfile.Read(filepath.Join(e.Dir, GeneratedFileName), maxSumSize)
	e.generated, _ = jv.Parse(sums)
	sums, _ = textfile.Read(filepath.Join(e.Dir, SourceFileName), maxSumSize)
	e.source = strings.Fields(string(sums))
	for name, tool := range own.Tools {
		tool.Name = name
	}
	own.Schemas = e.Schemas
	e.Definition = own
	return e, err
}

func treeOf(definition sim.Definition) (jv.Value, error) {
	encoded, err := json.Marshal(definition)
	if err != nil {
		return jv.Value{}, err
	}
	return jv.Parse(encoded)
}

// isDivided reports whether a value's members are edited one by one, as a tool's filters are, and not as a whole.
func isDivided(path []string, value jv.Value) bool {
	if value.Kind() != jv.Object || len(path) > 3 {
		return false
	}
	return len(path) < 2 || path[0] != "schemas" && !naming.Is(path[len(path)-1],
		"input output covers reply example body") || len(path) == 2 && path[0] == "tools"
}

// digests has a value's shape as far as that is divided, and a digest for each part.
func digests(path []string, value jv.Value) jv.Value {
	if value.IsNull() {
		return value
	} else if !isDivided(path, value) {
		return jv.NewString(digestOf(value)[:8])
	}
	members := slices.Clone(value.Members())
	for i, member := range members {
		members[i].Value = digests(append(slices.Clip(path), member.Key), member.Value)
	}
	return jv.NewObject(members...)
}

func actionOf(tool jv.Value) jv.Value {
	return jv.NewObject(slices.DeleteFunc(slices.Clone(tool.Members()), func(member jv.Member) bool {
		return !naming.Is(member.Key, "get list create update delete rule example todo")
	})...)
}

// rewritten names the tools that were generated as one thing and made another by hand.
func (e *earlier) rewritten() map[string]bool {
	names := map[string]bool{}
	for _, tool := range e.written.Get("tools").Members() {
		generated := e.generated.Get("tools").Get(tool.Key)
		names[tool.Key] = !generated.IsNull() &&
			!jv.Equal(actionOf(generated), digests([]string{"tools", tool.Key}, actionOf(tool.Value)))
	}
	return names
}

// merge takes what is newly drafted, but for what was written, changed or removed by hand.
// It also returns the new digests.
func merge(path []string, written, drafted, generated jv.Value) (merged, sums jv.Value) {
	edited := !jv.Equal(digests(path, written), generated)
	isTool := len(path) == 2 && path[0] == "tools"
	switch {
	case !edited:
		return drafted, digests(path, drafted)
	case !isDivided(path, written) || !isDivided(path, drafted):
		return written, generated
	case isTool && !jv.Equal(actionOf(written), actionOf(drafted)) &&
		!jv.Equal(digests(path, actionOf(written)), actionOf(generated)):
		return written, generated
	}
	var members, parts []jv.Member
	for _, key := range append(naming.Keys(written), slices.DeleteFunc(naming.Keys(drafted), written.Has)...) {
		member, sum := merge(append(slices.Clip(path), key), written.Get(key), drafted.Get(key), generated.Get(key))
		if !member.IsNull() || written.Has(key) && drafted.Has(key) ||
			drafted.Has(key) && drafted.Get(key).IsNull() && !generated.Has(key) {
			members = append(members, jv.Field(key, member))
		}
		if !sum.IsNull() {
			parts = append(parts, jv.Field(key, sum))
		}
	}
	return jv.NewObject(members...), jv.NewObject(parts...)
}

// withEdits returns a definition as it will be written.
func (e *earlier) withEdits(drafted sim.Definition) (merged sim.Definition, _ error) {
	schemas := drafted.Schemas
	drafted.Schemas = nil
	tree, err := treeOf(drafted)
	if err != nil {
		return merged, err
	}
	tree, _ = merge(nil, e.written, tree, e.generated)
	if err := config.Parse(sim.FileName, tree.Bytes(), &merged); err != nil {
		return merged, noSimulator(err)
	}
	for name, tool := range merged.Tools {
		tool.Name = name
	}
	merged.Schemas = schemas
	return merged, nil
}

// patch changes a YAML mapping that holds one value so that it holds another, and keeps its comments and its order.
func patch(node *yaml.Node, was, is jv.Value) {
	content, present := node.Content, map[string]bool{}
	node.Content = nil
	for pair := range slices.Chunk(content, 2) {
		key, value := pair[0].Value, pair[1]
		present[key] = true
		switch old, now := was.Get(key), is.Get(key); {
		case was.Has(key) && !is.Has(key):
			continue
		case jv.Equal(old, now):
		case old.Kind() == jv.Object && now.Kind() == jv.Object && value.Kind == yaml.MappingNode && value.Anchor == "":
			patch(value, old, now)
		default:
			replaced := toYAML(now)
			replaced.HeadComment = value.HeadComment
			replaced.LineComment, replaced.FootComment = value.LineComment, value.FootComment
			value = replaced
		}
		node.Content = append(node.Content, pair[0], value)
	}
	for _, member := range is.Members() {
		if !present[member.Key] && (!was.Has(member.Key) || !jv.Equal(was.Get(member.Key), member.Value)) {
			node.Content = append(node.Content, toYAML(jv.NewString(member.Key)), toYAML(member.Value))
			if len(is.Bytes()) > flowWidth {
				node.Style = 0
			}
		}
	}
}
