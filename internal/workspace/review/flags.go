package review

import (
	"path"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/workspace/gitconfig"
	"github.com/sandpit-project/sandpit/internal/workspace/gitdir"
	"github.com/sandpit-project/sandpit/internal/workspace/tree"
)

// Why a file is flagged.
const (
	flagGit       = "git runs or obeys it"
	flagVersions  = "version control obeys it"
	flagCI        = "CI runs it"
	flagEditor    = "an editor obeys it"
	flagShell     = "a shell runs it"
	flagAgent     = "an agent obeys it"
	flagTool      = "a package manager obeys it"
	flagSandpit   = "Sandpit obeys it"
	flagIndirect  = "git's configuration or a flagged link leads to it"
	flagHidden    = "the sandbox never saw the real file"
	flagUnchecked = "its commits can't be checked for flagged files"
	flagRepo      = "it removes or replaces a git repository"
	flagFormat    = "the repository can't be read without it"
	flagLeftOver  = "it is left from a rename that was cut short"
)

// FlagOfName says why a file or folder of this name, at any depth, is flagged with all that is in it.
// Letter case is ignored, since the project may be checked out where it doesn't count.
func FlagOfName(parent, name string) string {
	name = strings.ToLower(name)
	switch name {
	case ".gitconfig", ".gitmodules", ".gitattributes", ".githooks", ".husky", ".lfsconfig", ".pre-commit-config.yaml",
		".pre-commit-config.yml", "prek.toml",
		"lefthook.yml", "lefthook.yaml", ".lefthook.yml", "lefthook-local.yml", "lefthook.toml", "lefthook.json",
		".lefthook.yaml", ".lefthook":
		return flagGit
	case ".gitlab-ci.yml", ".circleci", ".buildkite", ".travis.yml", ".drone.yml", ".woodpecker", ".woodpecker.yml",
		".ci", ".gitlab-ci.yaml", ".semaphore", ".tekton", "buildspec.yml",
		"jenkinsfile", "azure-pipelines.yml", "bitbucket-pipelines.yml", "appveyor.yml", ".appveyor.yml",
		"cloudbuild.yaml", ".cirrus.yml":
		return flagCI
	case ".vscode", ".idea", ".zed", ".helix", ".devcontainer", ".devcontainer.json", ".vimrc", ".exrc",
		".nvim.lua", ".nvimrc",
		".lazy.lua", ".dir-locals.el", ".dir-locals-2.el", ".lvimrc", ".neoconf.json":
		return flagEditor
	case ".envrc", ".bashrc", ".bash_profile", ".bash_login", ".bash_logout", ".profile", ".zshrc", ".zshenv",
		".zprofile", ".zlogin",
		"mise.toml", ".mise.toml", "mise.local.toml", ".mise.local.toml", ".mise", ".direnv", ".rprofile", ".ripgreprc",
		".gdbinit", ".lldbinit":
		return flagShell
	case ".claude", ".codex", ".cursor", ".gemini", ".windsurf", ".continue", ".opencode", ".agents", ".roo",
		".kiro", ".mcp.json",
		"claude.md", "claude.local.md", "agents.md", "agents.override.md", "gemini.md", ".cursorrules",
		".windsurfrules", ".clinerules",
		".aider.conf.yml", "opencode.json", "opencode.jsonc", ".claude.json", ".qwen", "qwen.md", ".amazonq", ".junie",
		".goosehints",
		".kilocode", ".factory", ".cline", ".crush.json", "crush.json", ".openhands", "agent.md", ".rules":
		return flagAgent
	case ".npmrc", ".yarnrc", ".yarnrc.yml", ".pnpmfile.cjs", ".pnpmfile.mjs", "bunfig.toml", ".mvn":
		return flagTool
	case "sandpit.yaml", "sandpit.yml", "sandpit.json":
		return flagSandpit
	}
	switch strings.ToLower(parent) + "/" + name {
	case ".github/workflows", ".github/actions", ".gitea/workflows", ".forgejo/workflows", ".gitlab/ci",
		".github/dependabot.yml", ".github/codeowners":
		return flagCI
	case ".github/copilot-instructions.md", ".github/instructions", ".github/hooks", ".github/agents",
		".github/prompts", ".github/skills":
		return flagAgent
	case ".cargo/config", ".cargo/config.toml", ".yarn/plugins", ".yarn/releases":
		return flagTool
	case ".config/mise", ".config/mise.toml":
		return flagShell
	case ".hg/hgrc", ".sl/config", ".jj/repo":
		return flagVersions
	}
	if strings.HasPrefix(name, ".sandpit-rename-") {
		return flagLeftOver
	}
	if extension := path.Ext(name); extension == ".code-workspace" || extension == ".sublime-project" {
		return flagEditor
	}
	return ""
}

// flagOfPath says why a path outside any git folder is flagged.
func flagOfPath(name string) string {
	parent := ""
	for part := range strings.SplitSeq(name, "/") {
		if flag := FlagOfName(parent, part); flag != "" {
			return flag
		}
		if strings.EqualFold(part, ".git") {
			return flagGit
		}
		parent = part
	}
	// A link in place of one of these would bring in flagged files under other names.
	switch strings.ToLower(parent) {
	case ".github", ".gitea", ".forgejo", ".gitlab":
		return flagCI
	case ".cargo", ".yarn":
		return flagTool
	}
	return ""
}

// IndirectlyFlagged returns the paths in the project that git's configuration or a flagged link leads to.
func IndirectlyFlagged(top string) (names []string) {
	project, err := tree.Open(top)
	if err != nil {
		return nil
	}
	defer project.Close()
	add := func(from, target string) {
		if !path.IsAbs(target) {
			target = path.Join(from, target)
		}
		for _, form := range []string{target, gitdir.Resolve(top, target)} {
			if name, ok := strings.CutPrefix(form, top+"/"); ok {
				names = append(names, name)
			}
		}
	}
	addLinks := func(dir string, wanted func(name string) bool) {
		_ = project.Names(dir, func(base string, isDir bool) bool { // what can't be listed has no links to follow
			if name := tree.Join(dir, base); !isDir && wanted(name) {
				if target, err := project.Readlink(name); err == nil {
					add(project.Path(dir), target)
				}
			}
			return true
		})
	}
	for _, dir := range []string{
		".", ".git/hooks", ".githooks", ".husky", ".claude", ".vscode", ".github", ".github/workflows",
	} {
		addLinks(dir, func(name string) bool { return flagOfPath(name) != "" })
	}
	common := gitdir.Locate(top).Common
	for _, e := range gitconfig.Read(common + "/config") {
		if e.Key() == "core.hookspath" || e.Key() == "core.fsmonitor" {
			add(top, e.Value)
		} else if strings.HasPrefix(e.Section, "include") && e.Name == "path" {
			add(common, e.Value)
		}
	}
	return names
}

// flagOf says why a path of the root is flagged, as the sandbox has it.
func (r *root) flagOf(name string) string {
	if flag := flagOfPath(name); flag != "" {
		return flag
	}
	if r.indirect.Covers(name) {
		return flagIndirect
	}
	// Git takes any folder with these entries for a bare repository, and obeys it there.
	dir, base := path.Dir(name), path.Base(name)
	if path.Base(dir) == "hooks" {
		dir = path.Dir(dir)
	} else if base != "HEAD" && base != "config" && base != "commondir" && base != "hooks" {
		return ""
	}
	has := func(base string) bool { return !r.Sandbox.Is(tree.Join(dir, base), tree.Absent) }
	if has("HEAD") && slices.ContainsFunc([]string{"objects", "commondir", "config", "hooks"}, has) {
		return flagGit
	}
	return ""
}

// leadsToFlagged reports whether a link at name would bring other files to where git's configuration points.
func (r *root) leadsToFlagged(name string) bool {
	for target := range r.indirect {
		if tree.Within(target, name) {
			return true
		}
	}
	return false
}
