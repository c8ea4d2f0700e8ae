package mask

import (
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/mask/detect"
	"github.com/sandpit-project/sandpit/internal/mask/screen"
	"github.com/sandpit-project/sandpit/internal/mask/words"
)

// keyName is the field of the keys of a collection.
const keyName = "(key)"

// isDataKey tells an id, date or name that is used as a key from the name of a field.
func isDataKey(f *field, member jsonvalue.Member) bool {
	key := member.Key
	if _, seen := f.children.Load(key); seen {
		return false
	}
	digits := len(key) - len(strings.Map(func(r rune) rune {
		if '0' <= r && r <= '9' {
			return -1
		}
		return r
	}, key))
	record := member.Value.Kind() == jsonvalue.Object
	return key == "" || digits >= 3 && detect.Label(key) == "" && (record || !detect.Hint(key).Personal()) ||
		digits == len(key) || strings.LastIndexByte(key, '@') > 0 || isNamedID(key) ||
		detect.Label(key) == "" && (detect.LooksLikeName(key) && (record || strings.Contains(key, " ")) ||
			record && key == strings.ToUpper(key)) ||
		idMember(member) != ""
}

// idMember names the member of a record that repeats the record's key.
func idMember(record jsonvalue.Member) string {
	for _, member := range record.Value.Members() {
		if member.Value.Text() == record.Key && member.Key != "type" && member.Key != "kind" {
			return member.Key
		}
	}
	return ""
}

// keyField masks a key as the member that repeats it is masked, so that the two stay equal.
func keyField(f *field, member jsonvalue.Member) *field {
	if name := idMember(member); name != "" {
		return f.child(anyKey).child(name)
	}
	return f.child(keyName)
}

// isPersonKey finds the names that no list has: {"Xochi Quibbler": 3}, or logins whose records are all alike.
func isPersonKey(f *field, member jsonvalue.Member, members []jsonvalue.Member) bool {
	if _, seen := f.children.Load(member.Key); seen {
		return false
	}
	alike := func(other jsonvalue.Member) bool {
		return other.Value.Kind() == jsonvalue.Object && slices.EqualFunc(other.Value.Members(), member.Value.Members(),
			func(a, b jsonvalue.Member) bool { return a.Key == b.Key })
	}
	if words.Of(words.Fold(member.Key)).Is(words.Given) && len(members) > 1 &&
		(screen.NamesSomeone(members[0].Key) || screen.NamesSomeone(members[len(members)-1].Key)) {
		return true
	}
	if screen.IsHeading(member.Key) && !strings.Contains(member.Key, "_") {
		return false
	}
	owner := f.owner()
	people := detect.Label(owner) == detect.Person && strings.HasSuffix(owner, "s") ||
		strings.HasPrefix(owner, "by") && detect.Label(owner) != ""
	records := len(members) > 1 && alike(members[0]) && alike(members[1]) && alike(members[len(members)-1])
	return screen.NamesSomeone(member.Key) ||
		(records || people && (alike(member) || strings.HasPrefix(owner, "by"))) && !screen.IsHeading(member.Key)
}

// pair is an object that names its own value, as {"Name": "family_name", "Value": "Li"} does.
type pair struct {
	field             *field
	nameKey, valueKey string
}

var (
	isNameKey = words.NewSet("name key field fieldname field_name attribute attributename property label question " +
		"title type system id")
	isValueKey = words.NewSet("value values val answer fieldvalue field_value attributevalue stringvalue")
)

func pairOf(f *field, object jsonvalue.Value) (found pair) {
	// HAR spells headers, cookies and parameters so.
	name := object.Get("name")
	if name.Kind() == jsonvalue.String && object.Get("value").Kind() == jsonvalue.String && f.key != "" &&
		!detect.LooksLikeName(name.Text()) {
		if _, seen := f.children.Load(strings.ToLower(name.Text())); seen ||
			name.Text() != "" && !screen.NamesSomeone(name.Text()) {
			return pair{f.child(strings.ToLower(name.Text())), "name", "value"}
		}
	}
	for _, member := range object.Members() {
		if key := member.Key; len(key) > 2 && strings.IndexByte("vafs", key[0]|0x20) >= 0 &&
			isValueKey(strings.ToLower(key)) {
			found.valueKey = key
		}
	}
	if found.valueKey == "" {
		return found
	}
	for _, member := range object.Members() {
		key, name := strings.ToLower(member.Key), strings.ToLower(member.Value.Text())
		if member.Value.Kind() != jsonvalue.String || len(name) > 80 || !isNameKey(key) {
			continue
		}
		kind, topic := detect.Label(member.Value.Text()), detect.About(member.Value.Text(), "")
		switch {
		case kind.Personal() && found.valueKey == "value" && len(name) < 40 &&
			slices.Contains([]string{"key", "system", "type", "label", "field"}, member.Key):
			return pair{f.child(name), "", "value"}
		case kind.Personal() || topic.Sensitive():
			return pair{f.novelChild(member.Value.Text()), member.Key, found.valueKey}
		case (key == "name" || key == "key") && (kind != "" || topic != detect.NoTopic) &&
			!screen.NamesSomeone(member.Value.Text()):
			found.field, found.nameKey = f.novelChild(member.Value.Text()), member.Key
		}
	}
	return found
}
