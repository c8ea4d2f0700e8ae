package gitconfig

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

const (
	// SystemFile holds a sandbox's share of the user's and the system's settings.
	SystemFile = "/etc/gitconfig"
	// maxIncludes is how deeply git lets files include each other.
	maxIncludes = 10
)

// User is whose settings to read. The zero value has none.
type User struct {
	Home string
	// Path leads to the git that they run, whose prefix has the system's settings.
	Path   []string
	Lookup func(name string) (string, bool)
}

func (u User) variable(name string) string {
	if u.Lookup == nil {
		return ""
	}
	value, _ := u.Lookup(name)
	return value
}

func (u User) xdg(name string) string {
	return path.Join(cmp.Or(u.variable("XDG_CONFIG_HOME"), path.Join(u.Home, ".config")), "git", name)
}

func (u User) files() (files []string) {
	if u.Home == "" {
		return nil
	}
	if !isTrue(u.variable("GIT_CONFIG_NOSYSTEM")) {
		files = append(files, cmp.Or(u.variable("GIT_CONFIG_SYSTEM"), u.systemFile()))
	}
	if global := u.variable("GIT_CONFIG_GLOBAL"); global != "" {
		return append(files, global)
	}
	return append(files, u.xdg("config"), path.Join(u.Home, ".gitconfig"))
}

func (u User) systemFile() string {
	for _, dir := range u.Path {
		if _, err := os.Stat(dir + "/git"); err != nil || !path.IsAbs(dir) {
			continue
		}
		// Without its helpers beside it, it is a wrapper or a link.
		if _, err := os.Stat(dir + "/../libexec/git-core"); err == nil && path.Dir(dir) != "/usr" && dir != "/bin" {
			return path.Dir(dir) + SystemFile
		}
		break
	}
	return SystemFile
}

// defaults are the files that git reads where no setting names another.
func (u User) defaults() Config {
	if u.Home == "" {
		return nil
	}
	return Config{
		{Section: "core", Name: "excludesfile", Value: u.xdg("ignore")},
		{Section: "core", Name: "attributesfile", Value: u.xdg("attributes")},
	}
}

// fromVariables returns the settings that GIT_CONFIG_COUNT announces.
func (u User) fromVariables() (c Config) {
	count, _ := strconv.Atoi(u.variable("GIT_CONFIG_COUNT"))
	for i := range min(count, 1000) {
		key := u.variable(fmt.Sprint("GIT_CONFIG_KEY_", i))
		if first, last := strings.Index(key, "."), strings.LastIndex(key, "."); first > 0 {
			c = append(c, Entry{
				Section: strings.ToLower(key[:first]), Subsection: key[min(first+1, last):last],
				Name:  strings.ToLower(key[last+1:]),
				Value: u.variable(fmt.Sprint("GIT_CONFIG_VALUE_", i)),
			})
		}
	}
	return c
}

// ReadFile returns the text of a regular file of settings, or nothing.
func ReadFile(name string) string {
	if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	file, err := os.Open(name)
	if err != nil {
		return ""
	}
	defer file.Close()
	text, _ := io.ReadAll(io.LimitReader(file, MaxFile))
	return string(text)
}

// Read returns the entries of one file that git would take.
func Read(name string) Config {
	c, _ := Parse(ReadFile(name))
	return c
}

// Repository is where one keeps its settings: in the folder that all its work trees share, and in that of one of them.
type Repository struct{ Common, Own string }

func (r Repository) files() []string {
	if r.Common == "" {
		return nil
	}
	return []string{r.Common + "/config", r.Own + "/config.worktree"}
}

// Load returns the settings that git has on the host in a repository, with the paths of files in full.
func (u User) Load(repo Repository) Config {
	var urls []string
	for _, e := range Read(repo.Common + "/config") {
		if e.listed("remote.url") {
			urls = append(urls, e.Value)
		}
	}
	var expand func(c Config, from Source, depth int) Config
	expand = func(c Config, from Source, depth int) (all Config) {
		for _, e := range c {
			if e.listed(fileSettings) {
				e.Value = cmp.Or(from.hostPath(e), e.Value)
			}
			if all = append(all, e); e.isInclude() && depth < maxIncludes && from.holds(e.Subsection, repo, urls) {
				all = append(all, expand(Read(e.Value), Source{Dir: path.Dir(e.Value), Home: u.Home}, depth+1)...)
			}
		}
		return all
	}
	all := u.defaults()
	for _, file := range slices.Concat(u.files(), repo.files()) {
		all = append(all, expand(Read(file), Source{Dir: path.Dir(file), Home: u.Home}, 0)...)
	}
	return append(all, expand(u.fromVariables(), Source{Home: u.Home}, 0)...)
}

// holds evaluates the condition of an include.
func (s Source) holds(condition string, repo Repository, urls []string) bool {
	kind, pattern, _ := strings.Cut(condition, ":")
	if strings.HasSuffix(pattern, "/") {
		pattern += "**"
	}
	matches := func(text string) bool { return doublestar.MatchUnvalidated(pattern, text) }
	switch kind {
	case "gitdir", "gitdir/i":
		if rest, ok := strings.CutPrefix(pattern, "~/"); ok {
			pattern = s.Home + "/" + rest
		} else if rest, ok := strings.CutPrefix(pattern, "./"); ok {
			pattern = s.Dir + "/" + rest
		} else if !path.IsAbs(pattern) {
			pattern = "**/" + pattern
		}
		if kind == "gitdir/i" {
			pattern, repo.Own = strings.ToLower(pattern), strings.ToLower(repo.Own)
		}
		return repo.Own != "" && matches(repo.Own)
	case "onbranch":
		branch, ok := strings.CutPrefix(strings.TrimSpace(ReadFile(repo.Own+"/HEAD")), "ref: refs/heads/")
		return ok && matches(branch)
	case "hasconfig":
		pattern = strings.TrimPrefix(pattern, "remote.*.url:")
		return slices.ContainsFunc(urls, matches)
	}
	return condition == ""
}

// Identity returns who git would record as the "author" or "committer". Either part may be empty.
func (u User) Identity(c Config, role string) (name, email string) {
	prefix := "GIT_" + strings.ToUpper(role)
	return cmp.Or(u.variable(prefix+"_NAME"), c.Get(role+".name"), c.Get("user.name")),
		cmp.Or(u.variable(prefix+"_EMAIL"), c.Get(role+".email"), c.Get("user.email"), u.variable("EMAIL"))
}
