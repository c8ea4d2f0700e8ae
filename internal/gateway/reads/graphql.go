package reads

import (
	"encoding/json"
	"net/url"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/gateway/strictjson"
)

// mutatesByQuery looks for a GraphQL mutation in a query string, since a careless server runs one sent by GET.
func mutatesByQuery(rawQuery string, isGraphQL bool) bool {
	if rawQuery == "" {
		return false
	}
	values, err := url.ParseQuery(rawQuery)
	if err != nil && isGraphQL {
		return true
	}
	for _, document := range values["query"] {
		starts, ok := definitions(document)
		if isGraphQL && !isQuery(document) || ok && slices.Contains(starts, "mutation") {
			return true
		}
	}
	return false
}

func isQueryBatch(body []byte) bool {
	var batch []json.RawMessage
	if json.Unmarshal(body, &batch) != nil {
		batch = []json.RawMessage{body}
	}
	for _, raw := range batch {
		// Any other key might name a stored operation, which the server would run instead.
		request, err := strictjson.Parse(raw)
		if err != nil || !request.HasOnly("query", "variables", "operationname", "extensions") ||
			!isQuery(request.String("query")) {
			return false
		}
		if raw := request["extensions"]; raw != nil && string(raw) != "null" {
			if extensions, err := strictjson.Parse(raw); err != nil || !extensions.HasOnly("clientlibrary") {
				return false
			}
		}
	}
	return len(batch) > 0
}

func isQuery(document string) bool {
	starts, ok := definitions(document)
	return ok && !slices.ContainsFunc(starts, func(start string) bool {
		return start != "{" && start != "query" && start != "fragment"
	})
}

// definitions returns the first token of each definition in a GraphQL document. It is no parser: the
// server checks the rest. But it refuses what servers' lexers are apt to disagree on.
func definitions(document string) (starts []string, ok bool) {
	depth, between := 0, true
	for rest := strings.TrimLeft(document, ignored); rest != ""; rest = strings.TrimLeft(rest, ignored) {
		size := tokenSize(rest)
		if size == 0 {
			return nil, false
		}
		token := rest[:size]
		if rest = rest[size:]; token[0] == '#' {
			continue
		}
		if between {
			starts, between = append(starts, token), false
		}
		switch token {
		case "{", "(", "[":
			depth++
		case "}", ")", "]":
			if depth--; depth < 0 {
				return nil, false
			}
			between = depth == 0 && token == "}"
		}
	}
	return starts, between && len(starts) > 0
}

const (
	ignored    = " \t\r\n,\ufeff"
	wordLetter = "_0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	oddBreaks  = "\r\x00\v\f\u0085\u2028\u2029"
)

// tokenSize returns the length of the token or comment that text starts with, or 0 for a doubtful one.
func tokenSize(text string) int {
	switch {
	case text[0] == '#':
		comment, _, _ := strings.Cut(text, "\n")
		if strings.ContainsAny(strings.TrimSuffix(comment, "\r"), oddBreaks) {
			return 0
		}
		return len(comment)
	case strings.HasPrefix(text, `"""`):
		// A lexer that predates block strings reads them as plain ones.
		block, _, closed := strings.Cut(text[3:], `"""`)
		if !closed || strings.ContainsAny(block, `"\`) {
			return 0
		}
		return len(block) + 6
	case text[0] == '"':
		for i := 1; i < len(text) && text[i] != '\n' && text[i] != '\r'; i++ {
			switch text[i] {
			case '"':
				return i + 1
			case '\\':
				i++
			}
		}
		return 0
	case strings.IndexByte("{}()[]:=@$!|&.+-", text[0]) >= 0:
		return 1
	}
	return len(text) - len(strings.TrimLeft(text, wordLetter))
}
