package bench

import (
	"flag"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sandpit-project/sandpit/internal/testenv"
)

const largeProject = 50_000

// BenchmarkColdStart has all walls up, a host allowed, a file to hide and the journal on.
func BenchmarkColdStart(b *testing.B) {
	for _, files := range []int{50, largeProject} {
		b.Run(fmt.Sprint(files, "-files"), func(b *testing.B) {
			p := newProject(b, files)
			compare(b, 100, "bubblewrap", p.coldRun, p.bubblewrap)
		})
	}
}

var otherBinary = flag.String("against", "", "another build of Sandpit, such as the last release, for BenchmarkStartAgainst")

// BenchmarkStartAgainst compares with another build's start. In a large project that one also pays for a native
// `git status`, which is the least that it takes to know that nothing has changed.
func BenchmarkStartAgainst(b *testing.B) {
	if *otherBinary == "" {
		b.Skip("name another build with -against")
	}
	for _, files := range []int{50, largeProject} {
		b.Run(fmt.Sprint(files, "-files"), func(b *testing.B) {
			p := newProject(b, files)
			other := p
			other.binary, other.env = p.binary+"-other", append(slices.Clip(p.env), "SANDPIT_HOME="+p.dir+"/../other-state")
			p.time("sh", "-ec", `cat "$0" >"$1"; chmod 755 "$1"; sleep 1; git status; sync`, *otherBinary, other.binary)
			compare(b, 100, "other", p.coldRun, func() time.Duration {
				if files == largeProject {
					return other.coldRun() + p.time("git", "status")
				}
				return other.coldRun()
			})
		})
	}
}

// BenchmarkWork is a day's work in a live sandbox with 100 changed files, in a large project.
func BenchmarkWork(b *testing.B) {
	testenv.Program(b, "make", "make")
	testenv.Program(b, "cc", "gcc")
	p := newProject(b, largeProject)
	var objects []string
	for i := range 60 {
		p.write(fmt.Sprintf("c/unit%d.c", i), fmt.Sprintf("#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\nint f%d(char *s) { return printf(\"%%zu\", strlen(s)) + atoi(s); }\n", i))
		objects = append(objects, fmt.Sprintf("unit%d.o", i))
	}
	p.write("c/Makefile", "CFLAGS = -O2 -fPIC\nall.so: "+strings.Join(objects, " ")+"\n\t$(CC) -shared -o $@ $^\n")
	const edit = "for f in src/area0/part[01]/*; do echo changed >>$f; done"
	p.time(p.binary, "run", "--name", "stopped", "--", "sh", "-c", edit)
	p.time(p.binary, "run", "--name", "live", "--detach")
	b.Cleanup(func() { p.time(p.binary, "stop", "live") })
	p.time(p.binary, "exec", "live", "--", "sh", "-c", edit)

	inLive := func(command ...string) func() time.Duration {
		return func() time.Duration { return p.time(p.binary, append([]string{"exec", "live", "--"}, command...)...) }
	}
	native := func(command ...string) func() time.Duration {
		return func() time.Duration { return p.time(command[0], command[1:]...) }
	}
	serial := 0
	for _, verb := range []string{"snapshot", "fork"} {
		for _, name := range []string{"stopped", "live"} {
			b.Run(verb+"-"+name, func(b *testing.B) {
				compare(b, 60, "cold-run", func() time.Duration {
					serial++
					return p.time(p.binary, verb, name, fmt.Sprint("copy", serial))
				}, func() time.Duration {
					return p.time(p.binary, "run", "-q", "--allow", "api.example.test", "--", "true")
				})
			})
		}
	}
	b.Run("exec", func(b *testing.B) { compare(b, 100, "bubblewrap", inLive("true"), p.bubblewrap) })
	b.Run("git-status", func(b *testing.B) {
		// Both sides have the same changes, and an agent runs git from a shell that is already inside.
		outside := filepath.Join(b.TempDir(), "project")
		p.time("cp", "-a", ".", outside)
		p.time("sh", "-ec", "cd "+outside+"; "+edit+"; git status; sync")
		const repeated = "for i in 1 2 3 4 5 6 7 8 9 10; do git status; done"
		compare(b, 7, "native", inLive("sh", "-ec", repeated), native("sh", "-ec", "cd "+outside+"; "+repeated))
	})
	b.Run("build", func(b *testing.B) {
		outside := b.TempDir()
		p.time("cp", "-r", "c", outside)
		compare(b, 7, "native", inLive("make", "-sBj2", "-C", "c"), native("make", "-sBj2", "-C", outside+"/c"))
	})
}
