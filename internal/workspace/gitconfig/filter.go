package gitconfig

import (
	"crypto/sha256"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/credential"
)

// CopiesDir is where a sandbox has the files that its settings name.
const CopiesDir = "/etc/git/"

// listed reports whether a list has the entry's section, or its section and name.
func (e Entry) listed(list string) bool {
	for one := range strings.FieldsSeq(list) {
		if section, name, named := strings.Cut(one, "."); section == e.Section && (!named || name == e.Name) {
			return true
		}
	}
	return false
}

// hostOnly are about the host's programs, keys and network, none of which a sandbox has.
const hostOnly = "credential http gpg ssh sendemail imap difftool mergetool pager browser web man guitool maintenance safe " +
	"core.sshcommand core.askpass core.gitproxy core.fsmonitor core.editor core.pager core.alternaterefscommand " +
	"sequence.editor interactive.difffilter diff.external diff.command diff.tool merge.tool remote.proxy remote.uploadpack " +
	"remote.receivepack user.signingkey commit.gpgsign tag.gpgsign tag.forcesignannotated push.gpgsign log.showsignature " +
	"merge.verifysignatures"

// personal are all that is taken from the user's and the system's files, in which any other key might be a token.
const personal = "user author committer commit i18n init.defaultbranch init.defaultobjectformat include includeif " +
	"add am apply branch checkout diff fetch filter lfs mailmap merge notes pull push rebase remote rerere revert stash " +
	"status submodule tag trailer url alias log blame grep index feature " +
	"core.autocrlf core.eol core.safecrlf core.checkroundtripencoding core.filemode core.ignorecase core.symlinks " +
	"core.precomposeunicode core.protecthfs core.protectntfs core.excludesfile core.attributesfile core.whitespace " +
	"core.commentchar core.commentstring core.quotepath core.abbrev core.notesref"

// commands are run by git on a file's content.
const commands = "filter.clean filter.smudge filter.process merge.driver"

// fileSettings name a file that git reads.
const fileSettings = "include.path includeif.path core.excludesfile core.attributesfile commit.template mailmap.file"

func (e Entry) isInclude() bool { return e.listed("include.path includeif.path") }

func (e Entry) isCredential() bool {
	holds := func(part string) bool { return strings.Contains(e.Name, part) }
	return e.Section != "alias" && (strings.HasSuffix(e.Name, "key") && e.Section != "trailer" ||
		strings.HasSuffix(e.Name, "auth") || e.Name == "pat" || credential.Named(e.Name) != credential.Not ||
		slices.ContainsFunc([]string{"pass", "token", "secret", "credential", "header", "cookie"}, holds))
}

// withoutCredentials takes the user, password and query out of a URL.
func withoutCredentials(text string) string {
	if address, _, hasQuery := strings.Cut(text, "?"); hasQuery && strings.Contains(address, "://") {
		text = address
	}
	return string(credential.Remove([]byte(text)))
}

// HoldsCredentials reports whether text is git's settings, with a credential among them.
func HoldsCredentials(text string) bool {
	c, _ := Parse(text)
	return slices.ContainsFunc(c, func(e Entry) bool { return e.isCredential() || e.Section == "credential" })
}

// Source is where a file of settings lies on the host.
type Source struct {
	// Dir is its folder, and Home the user's.
	Dir, Home string
	// Personal marks the user's and the system's files.
	Personal bool
}

// hostPath returns the file that an entry names, or "" if git looks for it in the work tree.
func (s Source) hostPath(e Entry) string {
	switch rest, inHome := strings.CutPrefix(e.Value, "~/"); {
	case inHome:
		return path.Join(s.Home, rest)
	case path.IsAbs(e.Value):
		return e.Value
	case e.isInclude() && e.Value != "":
		return path.Join(s.Dir, e.Value)
	}
	return ""
}

func copyPath(hostPath string) string {
	return fmt.Sprintf("%s%.6x-%s", CopiesDir, sha256.Sum256([]byte(hostPath)), path.Base(hostPath))
}

// inside returns an entry as a sandbox has it, if it has it at all.
func (s Source) inside(e Entry) (Entry, bool) {
	runsShell := e.Section == "alias" && strings.HasPrefix(e.Value, "!") ||
		e.listed("trailer.cmd trailer.command diff.textconv")
	if e.listed(hostOnly) || e.isCredential() || runsShell || s.Personal && !e.listed(personal) {
		return e, false
	}
	// A program that the sandbox finds on its own PATH runs there. Without one that it can't, git refuses the file.
	if program, _, _ := strings.Cut(e.Value, " "); s.Personal && e.listed(commands) && strings.Contains(program, "/") {
		if program := strings.Trim(program, `"'`); !strings.HasPrefix(program, "/usr/") &&
			!strings.HasPrefix(program, "/bin/") {
			e.Name, e.Value = "required", "true"
			return e, e.Section == "filter"
		}
	}
	if e.listed(fileSettings) && !strings.HasPrefix(e.Value, CopiesDir) && s.hostPath(e) != "" {
		e.Value = copyPath(s.hostPath(e))
	} else {
		e.Value = withoutCredentials(e.Value)
	}
	e.Subsection = withoutCredentials(strings.Replace(e.Subsection, ":./", ":"+s.Dir+"/", 1))
	return e, true
}

// Inside returns the settings that a sandbox has in the place of c.
func (s Source) Inside(c Config) (kept Config) {
	for _, e := range c {
		if e, ok := s.inside(e); ok {
			kept = append(kept, e)
		}
	}
	return kept
}
