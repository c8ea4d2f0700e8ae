package credential

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/lazy"
)

// style is how a file would state a password.
type style int

const (
	// prose is any other file. There, only a URL says that a word is a password.
	prose style = iota
	// code is a program that is named for its settings, and so has them in quotes.
	code
	settings
)

const (
	settingExtensions = ".json .jsonc .json5 .yaml .yml .toml .ini .cfg .cnf .conf .config .properties .xml .plist " +
		".xcconfig .txt .sh .bash .zsh .fish .ps1 .bat .cmd .local .secret .token .http .rest"
	// quotedExtensions are of programs that people write settings in, whatever they name them.
	quotedExtensions = ".tf .hcl .ipynb .gradle .kts"
	settingWords     = "env environment config configuration conf settings secret secrets credential credentials " +
		"creds keys password passwords local private"
	// madeUp are parts of values that only show where a password goes.
	madeUp = "passw secret example sample change your xxx test dummy fake placeholder redacted"
)

// styleOf takes a plain name.
func styleOf(name string) style {
	extension := path.Ext(name)
	named := slices.ContainsFunc(nameWords(name), func(word string) bool { return oneOf(word, settingWords) })
	switch {
	case strings.Contains(name, "-lock."), name == "npm-shrinkwrap.json":
		return prose
	case oneOf(extension, quotedExtensions), named && oneOf(extension, codeExtensions):
		return code
	case named, extension == "", extension == name, oneOf(extension, settingExtensions):
		return settings
	}
	return prose
}

// assignment matches a name and its value: NAME=value, "name": "value", define('NAME', 'value') or Name: Bearer value.
var assignment = lazy.Regexp(`([A-Za-z][\w.-]{1,60})(?:\\?["']\]?[ \t]*(?:=>|[:=,])|[ \t]*(?:=>|:=|[:=]))[ \t]*` +
	`(\\?["'])?\pZ*((?i:bearer|basic|token)\pZ+)?([^\s"'\\{[][^\s"'\\]{7,})`)

// hasPassword reports whether text gives what looks like a real password in a URL, or to a name that means one.
func hasPassword(text []byte, s style) bool {
	if bytes.IndexByte(text, 0) >= 0 {
		text = printableRuns(text)
	}
	if slices.ContainsFunc(loginsIn(text), func(l login) bool { return l.isReal(s) }) {
		return true
	} else if s == prose {
		return false
	}
	for line := range bytes.Lines(text) {
		if !mayNamePassword(line) {
			continue
		}
		for _, match := range assignment().FindAllSubmatch(line, -1) {
			quoted, hasScheme, value := len(match[2]) > 0, len(match[3]) > 0, bytes.TrimRight(match[4], ",;")
			if s == code && !quoted || !isOpaque(value) {
				continue
			}
			named := Named(string(match[1]))
			if named == Surely || named == Perhaps && hasScheme || s == code && isKeyConstant(match[1], value) {
				return true
			}
		}
	}
	return false
}

// printableRuns returns the text in binary data, a line for each run, as strings(1) does. Megabytes of compressed
// bytes spell the likes of "pw=" by chance, but hardly in a run that is long enough to hold a password too.
func printableRuns(data []byte) (text []byte) {
	const shortest = len("pwd=12345678")
	start := 0
	for i := range len(data) + 1 {
		if i < len(data) && (' ' <= data[i] && data[i] <= '~' || data[i] == '\t') {
			continue
		}
		// A run that other bytes cut short is no line or string.
		if i-start >= shortest && (i == len(data) || data[i] == 0 || data[i] == '\n' || data[i] == '\r' ||
			i-start >= 2*shortest) {
			text = append(append(text, data[start:i]...), '\n')
		}
		start = i + 1
	}
	return text
}

// isKeyConstant knows the likes of STRIPE_KEY, with a value as long as a token.
func isKeyConstant(name, value []byte) bool {
	return len(value) >= longWord && !bytes.Contains(name, []byte("PUBLI")) &&
		(bytes.HasSuffix(name, []byte("_KEY")) || bytes.HasSuffix(name, []byte("_TOKEN")))
}

// mayNamePassword spares most lines the regexp.
func mayNamePassword(line []byte) bool {
	line = bytes.ToLower(line)
	return slices.ContainsFunc([]string{"pass", "pw", "secret", "key", "token", "auth"}, func(stem string) bool {
		return bytes.Contains(line, []byte(stem))
	})
}

// isOpaque tells a password from a word, a name, a path, a version and a variable.
func isOpaque(value []byte) bool {
	const shortest, long = 8, 16
	lower := bytes.ToLower(value)
	if len(value) < shortest || isPlaceholder(value) || strings.IndexByte("^~>=/.([*&", value[0]) >= 0 ||
		bytes.Contains(value, []byte("://")) || bytes.Contains(value, []byte("${")) || bytes.ContainsAny(value, "(<") {
		return false
	}
	for part := range strings.FieldsSeq(madeUp) {
		if bytes.Contains(lower, []byte(part)) {
			return false
		}
	}
	hasLetter, hasDigit := !bytes.Equal(lower, bytes.ToUpper(value)), bytes.ContainsAny(value, "0123456789")
	mixesCase, isOneWord := !bytes.Equal(lower, value), !bytes.ContainsAny(value, "-_./:")
	if hasSymbol := bytes.ContainsAny(value, "!#$%&*+?@^"); hasSymbol {
		return hasLetter && (hasDigit || mixesCase && len(value) > 10)
	}
	return hasDigit && hasLetter &&
		(mixesCase && (isOneWord || entropy(value) > 3.8) || isOneWord && len(value) >= long)
}

var bundlerLogin = lazy.Regexp(`(?m)^BUNDLE_\w+__[A-Z]+: "?([^\s:/"]+:[^\s/"]+|\w{20,})"?$`)

// hasLogin finds the credentials in a package manager's settings, which a build needs if they have none.
func hasLogin(name string, text []byte) bool {
	if name == "config" { // Bundler's, where a host's name is given its login
		return bytes.Contains(text, []byte("BUNDLE_")) && bundlerLogin().Match(text)
	} else if !oneOf(name, ".npmrc .yarnrc .yarnrc.yml") {
		return false
	}
	return slices.ContainsFunc([]string{"_auth", "_password", "npmAuth"}, func(key string) bool {
		return bytes.Contains(text, []byte(key))
	})
}
