package bench

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sandpit-project/sandpit/internal/testenv"
)

// BenchmarkWarmBuild times an edit and a build in a new sandbox, from its start to its removal, after another
// sandbox has built the project. The peer does the same in a checkout that has been built. Nothing is fetched.
func BenchmarkWarmBuild(b *testing.B) {
	b.Run("rust", func(b *testing.B) {
		testenv.Program(b, "cargo", "cargo")
		p := newProject(b, 100)
		p.writeCrates(10)
		p.compareWarm("true", `echo "// $$" >>app/src/main.rs; cargo build -q --offline`)
	})
	b.Run("node", func(b *testing.B) {
		testenv.Program(b, "npm", "npm")
		p := newProject(b, 100)
		p.writePackages(100, 50)
		p.compareWarm("npm ci --silent", `echo "// $$" >>main.js; npm run --silent build`)
	})
}

func (p project) compareWarm(install, build string) {
	p.write(".gitignore", "target\nnode_modules\ndist\n")
	p.time("git", "add", "--", ".", ":!.env")
	native := p
	native.dir = filepath.Join(filepath.Dir(p.dir), "native")
	p.time("cp", "-a", p.dir, native.dir)
	inSandbox := func(script string) time.Duration { return p.time(p.binary, "run", "--rm", "--", "sh", "-ec", script) }
	native.time("sh", "-ec", install+"; "+build)
	cold := inSandbox(install + "; " + build)
	for p.b.Loop() {
		const peer = bubblewrap // any other column
		took := contest{
			sandpit: func() time.Duration { return inSandbox(build) },
			peer:    func() time.Duration { return native.time("sh", "-ec", build) },
		}.medians(5)
		p.b.ReportMetric(took[sandpit]/took[peer], "x-native")
		p.b.ReportMetric(took[peer], "s-native")
	}
	p.b.ReportMetric(cold.Seconds(), "s-cold")
	p.b.ReportMetric(0, "ns/op")
}

// writeCrates makes a program of 200 generic functions, and libraries of as many.
func (p project) writeCrates(count int) {
	var functions, calls, dependencies strings.Builder
	for i := range 200 {
		fmt.Fprintf(&functions, "pub fn f%d(n: u32) -> String { format!(\"{:?}\", (0..n).map(|x| x * %[1]d).collect::<Vec<_>>()) }\n", i)
		fmt.Fprintf(&calls, "print!(\"{}{}\", f%d(1), lib%d::f%[1]d(1));\n", i, i%count)
	}
	const manifest = "[package]\nname = %q\nversion = \"0.1.0\"\nedition = \"2021\"\n[dependencies]\n%s"
	for i := range count {
		name := fmt.Sprint("lib", i)
		p.write(name+"/Cargo.toml", fmt.Sprintf(manifest, name, ""))
		p.write(name+"/src/lib.rs", functions.String())
		fmt.Fprintf(&dependencies, "%s = {path = \"../%[1]s\"}\n", name)
	}
	p.write("Cargo.toml", "[workspace]\nmembers = [\"app\"]\nresolver = \"2\"\n")
	p.write("app/Cargo.toml", fmt.Sprintf(manifest, "app", &dependencies))
	p.write("app/src/main.rs", functions.String()+"fn main() {\n"+calls.String()+"}\n")
	p.time("cargo", "generate-lockfile", "--offline")
}

// writePackages makes a project whose build loads and bundles every module of its dependencies.
func (p project) writePackages(count, modules int) {
	var dependencies, imports []string
	for i := range count {
		name, index := fmt.Sprint("dep", i), ""
		for j := range modules {
			p.write(fmt.Sprintf("vendor/%s/m%d.js", name, j), strings.Repeat(fmt.Sprintf("exports.f = n => n * %d\n", j), 40))
			index += fmt.Sprintf("require('./m%d')\n", j)
		}
		p.write("vendor/"+name+"/index.js", index)
		p.write("vendor/"+name+"/package.json", fmt.Sprintf(`{"name": %q, "version": "1.0.0"}`, name))
		dependencies = append(dependencies, fmt.Sprintf(`%q: "file:vendor/%[1]s"`, name))
		imports = append(imports, fmt.Sprintf("require(%q)\n", name))
	}
	p.write("main.js", strings.Join(imports, ""))
	p.write("build.js", `const fs = require('fs'); require('./main'); fs.mkdirSync('dist', {recursive: true})
fs.writeFileSync('dist/bundle.js', Object.keys(require.cache).map(file => fs.readFileSync(file)).join('\n'))`)
	p.write("package.json", `{"scripts": {"build": "node build.js"}, "dependencies": {`+strings.Join(dependencies, ", ")+"}}")
	p.write(".npmrc", "install-links=true\noffline=true\naudit=false\nupdate-notifier=false\n")
	p.time("npm", "install", "--package-lock-only")
}
