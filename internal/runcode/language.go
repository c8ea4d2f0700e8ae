// Package runcode compiles and runs a piece of source inside a sandbox, with the host's toolchains.
// Load gives the table of languages, and Languages.Run does the rest.
package runcode

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/sandpit-project/sandpit/internal/config"
)

// FileName is the file in the state folder that adds languages. No sandbox and no team can write there.
const FileName = "languages.yaml"

const (
	// usualDiagnostics is the form that most compilers print, FILE:LINE:COLUMN: SEVERITY: MESSAGE, less the file.
	usualDiagnostics = `:(?P<line>\d+):(?:(?P<column>\d+):)? (?:(?:fatal )?(?P<severity>error|warning|note)(?:\[\w+\])?: )?(?P<message>\S.*)`
	maxDiagnostics   = 200
)

//go:embed languages.yaml
var builtInTable []byte

// Language says how source becomes a process. In its commands, {file} and {main} are as below, and
// {dir} is the folder of the source.
type Language struct {
	Aliases []string `json:"aliases"`
	// Install names the package that has the toolchain.
	Install string `json:"install"`
	File    string `json:"file"`
	Main    string `json:"main"`
	// Variants take File and Main from the source. The first that matches counts.
	Variants []Variant `json:"variants"`
	// Probe fails where the toolchain is there only in name. By default it asks the compiler for its version.
	Probe []string `json:"probe"`
	// Compile runs in {dir}, and Run in the project.
	Compile []string `json:"compile"`
	Run     []string `json:"run"`
	// Diagnostics matches the compiler's output, with groups named line, column, severity and message.
	Diagnostics string `json:"diagnostics"`
	// Env may use the sandbox's variables, as $NAME.
	Env map[string]string `json:"env"`
}

// Variant may use the groups of Match, as $1.
type Variant struct {
	Match string `json:"match"`
	File  string `json:"file"`
	Main  string `json:"main"`
}

// Validate implements config.Validator.
func (v Variant) Validate() error {
	_, err := regexp.Compile(v.Match)
	return cmp.Or(err, checkFileName(v.File))
}

func checkFileName(name string) error {
	if !filepath.IsLocal(name) || filepath.Base(name) != name {
		return errors.New("`file` is the name that the source gets, such as main.rb")
	}
	return nil
}

// Validate implements config.Validator.
func (l Language) Validate() error {
	pattern, err := regexp.Compile(l.Diagnostics)
	switch {
	case len(l.Run) == 0:
		return errors.New("a language needs `run`, such as [ruby, \"{dir}/{file}\"]")
	case err != nil:
		return fmt.Errorf("diagnostics: %w", err)
	case l.Diagnostics != "" && (pattern.SubexpIndex("line") < 0 || pattern.SubexpIndex("message") < 0):
		return errors.New("`diagnostics` needs the groups (?P<line>...) and (?P<message>...)")
	}
	return checkFileName(l.File)
}

// Languages is the table, by name.
type Languages map[string]Language

type table struct {
	Version   config.Version `json:"version"`
	Languages Languages      `json:"languages"`
}

var builtIn = sync.OnceValues(func() (t table, err error) {
	err = config.Parse(FileName, builtInTable, &t)
	return t, err
})

// Load returns the built-in languages, with those of the state folder's file over them.
func Load(stateDir string) (Languages, error) {
	base, err := builtIn()
	if err != nil {
		return nil, err
	}
	var own table
	if err := config.Load(filepath.Join(stateDir, FileName), &own); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	all := maps.Clone(base.Languages)
	for name, language := range own.Languages {
		all[strings.ToLower(name)] = language
	}
	return all, nil
}

// Names lists the languages in order.
func (all Languages) Names() []string { return slices.Sorted(maps.Keys(all)) }

// find returns the name under which the table has a language.
func (all Languages) find(typed string) (string, error) {
	typed = strings.ToLower(strings.TrimSpace(typed))
	if _, ok := all[typed]; ok {
		return typed, nil
	}
	for _, name := range all.Names() {
		if slices.ContainsFunc(all[name].Aliases, func(alias string) bool { return strings.EqualFold(alias, typed) }) {
			return name, nil
		}
	}
	return "", fmt.Errorf("there is no language %.40q; choose from %s", typed, strings.Join(all.Names(), ", "))
}

// forSource settles File and Main.
func (l Language) forSource(source string) Language {
	for _, variant := range l.Variants {
		pattern := regexp.MustCompile(variant.Match) // checked at load
		if found := pattern.FindStringSubmatchIndex(source); found != nil {
			l.File = filepath.Base(string(pattern.ExpandString(nil, variant.File, source, found)))
			l.Main = string(pattern.ExpandString(nil, variant.Main, source, found))
			break
		}
	}
	return l
}

func (l Language) diagnose(output string) []Diagnostic {
	pattern := regexp.MustCompile("(?m)" +
		cmp.Or(l.Diagnostics, `^(?:\S*/)?`+regexp.QuoteMeta(l.File)+usualDiagnostics))
	diagnostics := []Diagnostic{}
	for _, match := range pattern.FindAllStringSubmatch(output, maxDiagnostics) {
		group := func(name string) string {
			if i := pattern.SubexpIndex(name); i >= 0 {
				return match[i]
			}
			return ""
		}
		found := Diagnostic{
			Severity: cmp.Or(strings.ToLower(group("severity")), "error"), Message: strings.TrimSpace(group("message")),
		}
		found.Line, _ = strconv.Atoi(group("line"))
		found.Column, _ = strconv.Atoi(group("column")) // 0 where the compiler gives none
		diagnostics = append(diagnostics, found)
	}
	return diagnostics
}
