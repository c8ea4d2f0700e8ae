package mirror

import (
	"path"
	"regexp"
	"strings"
	"sync"

	"github.com/sandpit-project/sandpit/internal/workspace/review"
	"github.com/sandpit-project/sandpit/internal/workspace/tree"
)

// inert is added to the name of a file or folder that a tool would obey.
const inert = ".txt"

// A project's own settings are renamed as well as the agent's, since they load other files, which may be the agent's.
const (
	// obeyedNames tell an editor, a language server or a build tool what to run. HEAD makes a folder a git repository.
	obeyedNames = `head package.json package.json5 package.yaml pnpm-workspace.yaml deno.json deno.jsonc angular.json
		nx.json project.json turbo.json biome.json biome.jsonc cspell.json cspell.yaml composer.json global.json
		omnisharp.json pyrightconfig.json compile_commands.json compile_flags.txt rust-project.json rust-toolchain
		build.rs go.mod go.work setup.py conftest.py noxfile.py manage.py sitecustomize.py usercustomize.py conf.py
		pylintrc pipfile makefile gnumakefile justfile cmakelists.txt cmakepresets.json cmakeuserpresets.json meson.build
		configure sconstruct gradlew mvnw pom.xml build.xml build.sc deps.edn project.clj bb.edn gemfile
		gems.rb rakefile podfile vagrantfile mix.exs rebar.config package.swift pubspec.yaml analysis_options.yaml
		build.zig zls.json stack.yaml hie.yaml cabal.project dune dune-project lakefile.lean artisan phpstan.neon
		psalm.xml phpunit.xml latexmkrc taskfile.yml taskfile.yaml buildserver.json`
	obeyedExtensions = `.toml .ini .cfg .pth .properties .gradle .kts .sbt .mill .bazel .bzl .nix .cmake .gemspec
		.cabal .nims .nimble .sln .slnx .slnf .csproj .fsproj .vbproj .vcxproj .proj .props .targets .iml .ipr .iws
		.xcodeproj .xcworkspace .rproj .sublime-workspace .desktop .vim .el .elc .so .dylib .dll .node .pyc .jar`
	// obeyedPattern is for the settings that are programs, such as eslint.config.js and gulpfile.ts.
	obeyedPattern = `(\.(config|conf|workspace)\b.*|^(gulp|grunt|jake)file.*)\.([cm]?[jt]sx?|json|ya?ml)$|` +
		`^[jt]sconfig.*\.json$|^_.*rc$`
)

var (
	isSettings = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(obeyedPattern) })
	listed     = sync.OnceValue(func() tree.Set {
		return tree.SetOf(strings.Fields(obeyedNames + " " + obeyedExtensions))
	})
)

func isObeyed(name string) bool {
	lower := strings.ToLower(name)
	return name == "BUILD" || name == "WORKSPACE" || strings.HasPrefix(name, ".") || listed()[lower] ||
		listed()[path.Ext(lower)] || isSettings().MatchString(lower) || review.FlagOfName("", name) != ""
}

// shownAs returns the name that a file or folder has in the mirror. No two names get the same one.
func shownAs(name string) string {
	for stem, more := name, true; more; stem, more = strings.CutSuffix(stem, inert) {
		if isObeyed(stem) {
			return name + inert
		}
	}
	return name
}

// isEditors reports whether a name in the mirror can only be the user's or their editor's, such as .idea.
func isEditors(name string) bool {
	return strings.HasPrefix(name, ".") && !strings.HasSuffix(name, inert)
}
