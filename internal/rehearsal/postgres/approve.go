package postgres

import (
	"slices"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5/pgproto3"
)

// writeFinder tells the statements that may change a database from those that only read it.
type writeFinder struct {
	// functions holds the names, in capitals, of the database's own that may write.
	functions sync.Map
}

// learn notes a seed's functions. PostgreSQL lets none write that is declared stable or immutable.
func (f *writeFinder) learn(s *survey) {
	for signature, definition := range s.records[functionsCollection] {
		head, _, _ := strings.Cut(definition, "AS $")
		if !strings.Contains(head, `\n STABLE`) && !strings.Contains(head, `\n IMMUTABLE`) {
			name, _, _ := strings.Cut(signature, "(")
			f.functions.Store(strings.ToUpper(name[strings.LastIndexByte(name, '/')+1:]), true)
		}
	}
}

// mayWrite goes by the words alone, and takes what it doesn't know for a write.
func (f *writeFinder) mayWrite(sql string) (found bool) {
	for s := range statements(sql) {
		words := namesIn(s.text)
		if len(words) > 0 && words[0] == "CREATE" && slices.Contains(words, "FUNCTION") {
			named := words[slices.Index(words, "FUNCTION")+1:]
			for _, name := range named[:min(len(named), 2)] { // the first may be a schema
				f.functions.Store(name, true)
			}
		}
		found = found || !f.onlyReads(words)
	}
	return found
}

func (f *writeFinder) onlyReads(words []string) bool {
	if len(words) == 0 {
		return true
	}
	switch words[0] {
	case "BEGIN", "START", "COMMIT", "END", "ROLLBACK", "ABORT", "SAVEPOINT", "RELEASE", "SET", "RESET", "SHOW",
		"DISCARD", "DEALLOCATE", "FETCH", "MOVE", "CLOSE", "LISTEN", "UNLISTEN":
		return true
	case "COPY":
		if !slices.Contains(words, "STDOUT") || slices.Contains(words, "STDIN") {
			return false
		}
	case "SELECT", "WITH", "VALUES", "TABLE", "EXPLAIN", "DECLARE":
	default:
		return false
	}
	for i, word := range words[1:] {
		_, own := f.functions.Load(word)
		locksRows := word == "UPDATE" && (words[i] == "FOR" || words[i] == "KEY")
		if own || !locksRows && isWritingWord(word) {
			return false
		}
	}
	return true
}

func isWritingWord(word string) bool {
	switch word {
	case "INSERT", "UPDATE", "DELETE", "MERGE", "INTO", "CREATE", "REFRESH", "EXECUTE", "NEXTVAL", "SETVAL", "LOWRITE":
		return true
	}
	return strings.HasPrefix(word, "LO_") || strings.HasPrefix(word, "DBLINK")
}

// namesIn lists a statement's words and quoted names, in capitals.
func namesIn(sql string) (names []string) {
	for sql != "" {
		token := sql[:tokenLength(sql)]
		sql = sql[len(token):]
		if token[0] == '"' || isLetter(token[0]) && !strings.Contains(token, "'") {
			names = append(names, strings.ToUpper(strings.Trim(token, `"`)))
		}
	}
	return names
}

// approve returns why a statement must not run, or nil.
func (d *Database) approve(s Statement) error {
	if d.Approve == nil || !s.callsByNumber && !d.writes.mayWrite(s.SQL) {
		return nil
	}
	return d.Approve(s)
}

// failingMessage takes the place of a refused one. The server's own error then ends the transaction as any other
// does, and the client's session goes on.
func failingMessage(kind byte, why error) ([]byte, error) {
	reason := quoteText("sandpit: " + strings.ReplaceAll(why.Error(), "\x00", ""))
	if kind == 'B' { // only a statement that fails as it is parsed has no reply before its error
		return (&pgproto3.Parse{Name: "sandpit_refused", Query: "SELECT " + reason + "::boolean"}).Encode(nil)
	}
	raise := "BEGIN RAISE insufficient_privilege USING MESSAGE = " + reason + "; END"
	return (&pgproto3.Query{String: "DO " + quoteText(raise)}).Encode(nil)
}
