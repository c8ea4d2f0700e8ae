// Package toolchain lets rustup and nvm fetch the version that a project asks for. The host's own toolchains stay
// read-only, and what is fetched goes to the caches that the project's sandboxes share. Start at Add.
package toolchain

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/sandpit-project/sandpit/internal/hostpath"
	"github.com/sandpit-project/sandpit/internal/plan"
)

// In the home, rustupHome is the sandbox's own, so that `rustup default` holds for it alone. Its folders are links
// into rustupCache, and lie on one mount there, since rustup moves files between them.
const rustupHome, rustupCache = ".local/share/sandpit/rustup", ".cache/sandpit-rustup"

// Add comes once the plan has the host's toolchains, and its home and caches exist.
func Add(p *plan.Plan) {
	has := func(name string) bool {
		_, err := os.Lstat(filepath.Join(p.Project, name))
		return err == nil
	}
	if has(".nvmrc") {
		addNVM(p)
	}
	// Only these make rustup fetch by itself. If the agent has spoilt the folders, the host's rustup still works.
	if slices.ContainsFunc([]string{"rust-toolchain.toml", "rust-toolchain"}, has) {
		_ = addRustup(p)
	}
}

func addNVM(p *plan.Plan) {
	if dir := p.AddCache(".nvm/versions"); dir != "" {
		_ = os.MkdirAll(dir, 0o700) // the mount is optional
	}
	for _, name := range []string{"nvm.sh", "nvm-exec"} {
		script, err := hostpath.Resolve(filepath.Join(p.Home, ".nvm", name))
		if err == nil && !script.IsDir && !p.Shows(script.Real) && !p.MayBeWritten(script.Real) &&
			filepath.Base(script.Real) == name {
			p.Grant(script, false)
		}
	}
}

func addRustup(p *plan.Plan) error {
	hosts := hostpath.Real(cmp.Or(p.Host.Env["RUSTUP_HOME"], filepath.Join(p.Home, ".rustup")))
	if !slices.Contains(p.Tools, hosts) || p.Shows(filepath.Join(p.Home, rustupCache)) ||
		p.Env["RUSTUP_HOME"] != p.Host.Env["RUSTUP_HOME"] {
		return nil
	}
	// The agent can write both, so no link is followed out of them.
	home, err := os.OpenRoot(p.HomeDir())
	if err != nil {
		return err
	}
	defer home.Close()
	cache, err := openCache(p, home)
	if err != nil {
		return err
	}
	defer cache.Close()
	err = home.MkdirAll(rustupHome, 0o755)
	for _, dir := range []string{"toolchains", "update-hashes", "downloads", "tmp"} {
		shared := filepath.Join(filepath.Base(rustupCache), dir)
		err = errors.Join(err, cache.MkdirAll(shared, 0o755),
			link(home, filepath.Join(p.Home, rustupCache, dir), filepath.Join(rustupHome, dir)))
	}
	installed, _ := os.ReadDir(filepath.Join(hosts, "toolchains"))
	for _, one := range installed {
		name := filepath.Join("toolchains", one.Name())
		err = errors.Join(err, link(cache, filepath.Join(hosts, name), filepath.Join(filepath.Base(rustupCache), name)))
	}
	own := filepath.Join(rustupHome, "settings.toml")
	if _, missing := home.Lstat(own); missing != nil {
		if settings, unread := os.ReadFile(filepath.Join(hosts, "settings.toml")); unread == nil {
			err = errors.Join(err, home.WriteFile(own, settings, 0o644))
		}
	}
	if err == nil {
		p.Env["RUSTUP_HOME"] = filepath.Join(p.Home, rustupHome)
	}
	return err
}

// openCache opens what the agent sees as ~/.cache.
func openCache(p *plan.Plan, home *os.Root) (*os.Root, error) {
	if p.Caches != "" {
		return os.OpenRoot(p.CacheDir(".cache"))
	} else if err := home.MkdirAll(".cache", 0o755); err != nil {
		return nil, err
	}
	return home.OpenRoot(".cache")
}

func link(in *os.Root, target, name string) error {
	if now, _ := in.Readlink(name); now == target {
		return nil
	} else if err := in.RemoveAll(name); err != nil {
		return err
	}
	if err := in.Symlink(target, name); !errors.Is(err, os.ErrExist) { // another start may have been first
		return err
	}
	return nil
}
