package draft

import (
	"slices"
	"strings"
)

// addressOf spells the path of one record, whose fields a template finds under a name. Parents
// come from the arguments given for them.
func (r *resource) addressOf(name string, within map[string]string) string {
	o := r.first(getRole)
	if o == nil || o.named {
		return ""
	}
	path := strings.Replace(o.HTTP.Path, "{"+o.key+"}", "{"+name+"."+r.keyField(o)+"}", 1)
	for argument, field := range o.Within {
		for own, same := range within {
			if same == field {
				path = strings.Replace(path, "{"+argument+"}", "{args."+own+"}", 1)
			}
		}
		path = strings.Replace(path, "{"+argument+"}", "{"+name+"."+field+"}", 1)
	}
	return path
}

// address makes a template of an example's link that holds the record's own path, or its parents'.
func (r *resource) address(link string) string {
	o := r.first(getRole)
	if o == nil || o.named || !strings.HasPrefix(link, "/") && !strings.HasPrefix(link, "http") {
		return ""
	}
	ours := strings.Split(strings.Trim(r.addressOf("record", nil), "/"), "/")
	theirs, changed := strings.Split(link, "/"), false
	start := slices.Index(theirs, ours[0])
	if start < 0 && len(ours) > 1 && len(theirs) > 3 { // a web page's path, which lacks the first word
		ours, start = ours[1:], 3
		if !slices.ContainsFunc(ours, func(word string) bool { return slices.Contains(theirs, word) }) {
			return ""
		}
	}
	for i := 0; start >= 0 && i < len(ours) && start+i < len(theirs); i++ {
		placeholder, _, isParameter := strings.Cut(ours[i], "}")
		if !isParameter && ours[i] != theirs[start+i] {
			break
		} else if isParameter {
			_, suffix, _ := strings.Cut(theirs[start+i], ".json")
			if strings.Contains(theirs[start+i], ".json") {
				suffix = ".json" + suffix
			}
			theirs[start+i], changed = placeholder+"}"+suffix, true
		}
	}
	if !changed {
		return ""
	}
	return strings.Join(theirs, "/")
}

// fromKey makes a template of a text such as owner/name, which holds the example's key and perhaps its owner.
func (r *resource) fromKey(text string) string {
	o := r.first(getRole)
	if o == nil || o.By == "" {
		return ""
	}
	parts := strings.Split(text, "/")
	at := slices.Index(parts, r.record.example.Get(o.By).Text())
	if at < 1 {
		return ""
	}
	parts[at] = "{record." + o.By + "}"
	for _, field := range r.scope {
		owner := r.record.field(strings.TrimPrefix(field.name, "_"))
		if owner.example.Get(nameField(owner)).Text() == parts[at-1] {
			parts[at-1] = "{record." + field.name + "}"
		}
	}
	return strings.Join(parts, "/")
}
