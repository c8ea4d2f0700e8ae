package mask

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/sandpit-project/sandpit/internal/mask/detect"
	"github.com/sandpit-project/sandpit/internal/mask/sqldump"
)

const (
	maxFields = 50_000
	anyKey    = "*"
)

// field is a column, or a place in JSON. A file or table is the root of its fields.
type field struct {
	all      *fields
	parent   *field
	group    string
	key      string
	path     string
	label    detect.Kind
	topic    detect.Topic
	role     pairRole
	children sync.Map
	// implicit marks what isn't data, such as headings and keys. It has a fixed rule, and no line in the plan.
	implicit bool
	// novel marks a field that the first release didn't see, as it took the table for text or knew no such nesting.
	novel bool
	// partlyMasked marks a field of a file that the first release masked.
	partlyMasked bool

	rule Rule
	why  string
	// refers is the column that this one is a foreign key to.
	refers *field
	// followed is set once the field has taken its rule from that column.
	followed bool
	// column is what a database allows in it.
	column *sqldump.Column
	// codes are the values that the rule code leaves.
	codes     map[string]bool
	codesKept atomic.Bool
	// headings are the values that the rule heading has left.
	headings sync.Map

	survey

	found atomic.Int64 // how many values or spans were replaced
}

// fields is every field of a job, in order of first appearance.
type fields struct {
	mu     sync.Mutex
	groups map[string]*field
	list   []*field
	// sources are the files that the groups come from.
	sources []source
}

func (all *fields) group(name string) *field {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.groups == nil {
		all.groups = map[string]*field{}
	}
	if all.groups[name] == nil {
		base := strings.TrimSuffix(path.Base(name), path.Ext(name))
		label := cmp.Or(detect.Label(path.Base(name)), detect.Label(base))
		all.groups[name] = &field{all: all, group: name, label: label}
	}
	return all.groups[name]
}

// owner names what the field's children belong to: its key, or its table.
func (f *field) owner() string {
	for f.key == anyKey {
		f = f.parent
	}
	if f.parent == nil {
		return strings.TrimSuffix(path.Base(f.group), fileEnding(f.group))
	}
	return f.key
}

// fileEnding is "" for the "products" of shop.products.
func fileEnding(name string) string {
	if ending := path.Ext(name); len(ending) <= len(".json") || ending == ".jsonl" || ending == ".ndjson" {
		return ending
	}
	return ""
}

// novelChild is child for a way to name a value that is newer than the first version of plans.
func (f *field) novelChild(key string) *field {
	if child, ok := f.children.Load(key); ok {
		return child.(*field)
	}
	child := f.child(key)
	f.all.mu.Lock()
	defer f.all.mu.Unlock()
	child.novel = true
	return child
}

func (f *field) child(key string) *field { return f.childWith(key, "") }

// part is a child with a fixed rule.
func (f *field) part(name string, rule Rule) *field { return f.childWith("("+name+")", rule) }

func (f *field) childWith(key string, fixed Rule) *field {
	if child, ok := f.children.Load(key); ok {
		return child.(*field)
	}
	f.all.mu.Lock()
	defer f.all.mu.Unlock()
	if child, ok := f.children.Load(key); ok {
		return child.(*field)
	}
	key = strings.Clone(key)
	child := &field{all: f.all, parent: f, group: f.group, key: key, path: key, label: detect.Label(key), rule: fixed,
		implicit: fixed != ""}
	if f.path != "" && f.path != anyKey {
		child.path = f.path + "." + key
	}
	child.topic, child.role, child.novel = detect.About(key, f.owner()), roleOf(key), f.novel
	if key == anyKey {
		child.label, child.topic = f.label, f.topic
	}
	if fixed == "" {
		child.rule = Text // until the survey is over, and for what appears only after it
		if child.label.Personal() {
			child.rule = Rule(child.label)
		}
	}
	if len(f.all.list) <= maxFields {
		f.children.Store(key, child)
		f.all.list = append(f.all.list, child)
	}
	return child
}

func (f *field) hasSibling(labels ...detect.Kind) (found bool) {
	f.parent.children.Range(func(_, sibling any) bool {
		found = slices.Contains(labels, sibling.(*field).label)
		return !found
	})
	return found
}
