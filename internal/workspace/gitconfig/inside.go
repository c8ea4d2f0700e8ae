package gitconfig

import (
	"cmp"
	"fmt"
	"path"
	"slices"

	"github.com/sandpit-project/sandpit/internal/credential"
)

// Inside is what gives a sandbox the user's git. Git itself evaluates the conditions of includes there.
type Inside struct {
	// Files are by their paths in the sandbox.
	Files map[string]string
	Env   map[string]string
	Notes []string
}

// Inside copies the user's settings, and the files that they and those of the repositories name.
// name and email are for a user who has set none. extra comes last among the system's settings.
func (u User) Inside(repos []Repository, name, email string, extra Config) Inside {
	in := Inside{Files: map[string]string{}, Env: map[string]string{"GIT_CONFIG_SYSTEM": SystemFile}}
	system := Config{
		{Section: "user", Name: "name", Value: name},
		{Section: "user", Name: "email", Value: cmp.Or(u.variable("EMAIL"), email)},
		{Section: "safe", Name: "directory", Value: "*"},
	}
	user := Source{Home: u.Home, Personal: true}
	for _, e := range u.defaults() {
		if ReadFile(e.Value) != "" {
			system = append(system, in.take(Config{e}, user, 0)...)
		}
	}
	for _, file := range u.files() {
		system = append(system, in.take(Read(file), Source{Dir: path.Dir(file), Home: u.Home, Personal: true}, 0)...)
	}
	in.Files[SystemFile] = append(system, extra...).String()
	if u.Home == "" {
		return in
	}
	if text := ReadFile("/etc/gitattributes"); text != "" {
		in.Files["/etc/gitattributes"] = text
	}
	for _, repo := range repos {
		for _, file := range repo.files() {
			in.take(Read(file), Source{Dir: path.Dir(file), Home: u.Home}, 0)
		}
	}
	for i, e := range in.take(u.fromVariables(), user, 0) {
		in.Env["GIT_CONFIG_COUNT"] = fmt.Sprint(i + 1)
		in.Env[fmt.Sprint("GIT_CONFIG_KEY_", i)], in.Env[fmt.Sprint("GIT_CONFIG_VALUE_", i)] = e.Key(), e.Value
	}
	for _, name := range []string{"GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL"} {
		if value := u.variable(name); value != "" {
			in.Env[name] = value
		}
	}
	return in
}

// take returns a file's settings as the sandbox has them, and copies the files that they name.
func (in *Inside) take(c Config, from Source, depth int) Config {
	for _, e := range c {
		file := from.hostPath(e)
		if note := from.leftOut(e); note != "" && !slices.Contains(in.Notes, note) {
			in.Notes = append(in.Notes, note)
		}
		if _, copied := in.Files[copyPath(file)]; !e.listed(fileSettings) || file == "" || copied ||
			depth == maxIncludes {
			continue
		}
		text := ReadFile(file)
		if in.Files[copyPath(file)] = ""; e.isInclude() {
			included, _ := Parse(text)
			text = in.take(included, Source{path.Dir(file), from.Home, from.Personal}, depth+1).String()
		} else if credential.IsSecretByName(file, credential.Person) { // a repository from elsewhere may name any file
			text = ""
		} else {
			text = string(credential.Remove([]byte(text)))
		}
		in.Files[copyPath(file)] = text
	}
	return from.Inside(c)
}

// leftOut explains a missing setting that would have changed what is committed.
func (s Source) leftOut(e Entry) string {
	switch shown, _ := s.inside(e); {
	case s.Personal && e.listed("core.hookspath"):
		return "git's hooks in " + e.Value + " belong to the host, and don't run inside"
	case e.listed(commands) && shown.Name != e.Name:
		return "git's " + e.Section + " " + e.Subsection +
			" runs a program by its path on the host, so it is off inside; " +
			"name one on your PATH instead"
	}
	return ""
}
