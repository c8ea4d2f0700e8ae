package plain

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/url"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/gateway/approval"
	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/report/page"
)

// Waiting words what waits for a person. Sent has a tool's arguments, or the fields of a JSON body or a form.
// Where those leave something out, a page on which people decide must show the question's exact Body.
func Waiting(q approval.Question) Action {
	body, _ := jv.Parse(q.Body) // any other body has no fields
	// Of a repeated key only the last value is kept, though all are sent.
	told := countTokens(q.Body) == countTokens(body.Bytes())
	var a Action
	switch q.Subject {
	case approval.Tool:
		name, _, _ := strings.Cut(strings.TrimPrefix(q.Summary, "call "), " on ")
		args := body.Get("arguments")
		a = say(Agent, "Wants to %s, in %s", Deed(cmp.Or(body.Get("name").Text(), name), args), q.Host)
		a.Sent = Fields(args)
		told = told && (args.IsNull() || args.Kind() == jv.Object) &&
			!slices.ContainsFunc(body.Members(), func(m jv.Member) bool {
				return m.Key != "name" && m.Key != "arguments"
			})
	case approval.Request:
		method, address, _ := strings.Cut(q.Summary, " ")
		present, _ := request(method, address)
		a = say(Agent, "Wants to %s", present)
		a.Sent = Fields(body)
		if body.IsNull() && strings.HasPrefix(q.Header.Get("Content-Type"), "application/x-www-form-urlencoded") {
			a.Sent, told = formFields(string(q.Body)), true
		}
		told = told && a.Sent != nil
	default:
		a = say(Agent, "Wants to connect to %s, which isn't on its list", q.Host)
	}
	a.SentInPart = len(q.Body) > 0 && !told ||
		slices.ContainsFunc(a.Sent, func(f Field) bool { return strings.Contains(f.Label+f.After, "…") })
	return a.with(page.Caution, "waiting", "")
}

func countTokens(text []byte) (count int) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	for decoder.UseNumber(); ; count++ {
		if _, err := decoder.Token(); err != nil {
			return count
		}
	}
}

// formFields keeps a form's order and its repeats. Anything but a form has none.
func formFields(body string) (fields []Field) {
	for pair := range strings.SplitSeq(body, "&") {
		rawName, rawValue, found := strings.Cut(pair, "=")
		name, badName := url.QueryUnescape(rawName)
		value, badValue := url.QueryUnescape(rawValue)
		if !found || badName != nil || badValue != nil || strings.ContainsAny(rawName, " \n") ||
			len(fields) == maxFields {
			return nil
		}
		fields = append(fields, Field{Label: Label(name), After: Value(jv.NewString(value))})
	}
	return fields
}

// request words an HTTP request, after "to" and in the past.
func request(method, address string) (present, past string) {
	if parsed, err := url.Parse(address); err == nil && parsed.Host != "" {
		address = parsed.Host + strings.TrimSuffix(parsed.EscapedPath(), "/")
	}
	switch address = Clip(address, 2*nameSize); method {
	case "GET", "HEAD", "OPTIONS":
		return "read " + address, "read " + address
	case "DELETE":
		return "delete " + address, "deleted " + address
	case "PUT", "PATCH":
		return "change " + address, "changed " + address
	}
	return "send data to " + address, "sent data to " + address
}
