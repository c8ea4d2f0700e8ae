package scenario

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
)

// lineWidth is where a value stops fitting on its key's line.
const lineWidth = 100

// ValueOf returns the tree of something that a file holds.
func ValueOf[T any](typed T) (jv.Value, error) {
	encoded, err := json.Marshal(typed)
	if err != nil {
		return jv.Value{}, err
	}
	return jv.Parse(encoded)
}

// Block spells an object as YAML for a person to edit: a key a line, and a list's items each on theirs.
func Block(object jv.Value, indent string) string {
	var out strings.Builder
	for _, member := range object.Members() {
		out.WriteString(indent + Scalar(member.Key) + ":")
		switch value, short := member.Value, Flow(member.Value); {
		case value.Kind() == jv.Object && value.Len() > 0 && (indent == "" || len(short) > lineWidth):
			out.WriteString("\n" + Block(value, indent+"  "))
		case value.Kind() == jv.Array && value.Len() > 0 &&
			(value.Index(0).Kind() == jv.Object || len(short) > lineWidth):
			for _, item := range value.Items() {
				out.WriteString("\n" + indent + "  - " + Flow(item))
			}
			out.WriteString("\n")
		default:
			out.WriteString(" " + short + "\n")
		}
	}
	return out.String()
}

// Flow spells a value as YAML on one line.
func Flow(value jv.Value) string {
	var parts []string
	switch value.Kind() {
	case jv.String:
		return Scalar(value.Text())
	case jv.Array:
		for _, item := range value.Items() {
			parts = append(parts, Flow(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case jv.Object:
		for _, member := range value.Members() {
			parts = append(parts, Scalar(member.Key)+": "+Flow(member.Value))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	}
	return value.String()
}

// Scalar quotes all but words that no YAML reader takes for anything else. Go's escapes are YAML's too.
func Scalar(text string) string {
	const letters = "abcdefghijklmnopqrstuvwxyz"
	lower := strings.ToLower(text)
	plain := text != "" && strings.Contains(letters, lower[:1]) &&
		strings.Trim(lower, letters+"0123456789_-./ ") == "" &&
		!strings.HasSuffix(text, " ")
	if !plain || slices.Contains([]string{"null", "true", "false", "yes", "no", "on", "off", "y", "n"}, lower) {
		return strconv.Quote(strings.ToValidUTF8(text, "\ufffd"))
	}
	return text
}
