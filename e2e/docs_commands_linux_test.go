package e2e

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/e2e/harness"
	"github.com/sandpit-project/sandpit/internal/testenv"
)

// notRun has the start of each documented command that TestDocsCommandsRun leaves out, and why.
var notRun = []struct{ start, reason string }{
	{"sandpit run --sign-in ", "needs a real account"},
	{"docker build ", "needs an account at a registry"},
	{"kubectl apply ", "needs a cluster: scripts/test-on-kubernetes.sh"},
	{"sandpit test examples/shop --on kubernetes --image IMAGE --shards 20 --namespace ", "needs a cluster: scripts/test-on-kubernetes.sh"},
	{"sudo apt-get install ", "needs root's package manager, for the benchmarks' peers"},
	{"sudo install -m 644 packaging/apparmor/", "changes the machine: TestInstallFromTheDeb installs the profile in a root of its own"},
	{"sudo apparmor_parser ", "changes the machine's kernel, so no test runs it"},
	{"sudo systemctl ", "changes the machine: TestInstallFromTheDeb verifies the unit"},
	{"sudo -Hu sandpit ", "needs the package's account; server.md runs the same command"},
	{"go test ", "runs these tests, or the benchmarks"},
}

// shown is a command on a page, and the exit status that the page promises.
type shown struct {
	line            int
	command, status string
}

// commandsOn reads a page's fenced blocks. One that starts with a file's name in a comment becomes a command that writes it.
func commandsOn(t *testing.T, page string) (commands []shown) {
	fileName, exits := regexp.MustCompile(`^# ([\w/-]+\.\w+)\n`), regexp.MustCompile(`# exits (\d+)`)
	for _, at := range regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```$").FindAllStringSubmatchIndex(page, -1) {
		language, block, line := page[at[2]:at[3]], page[at[4]:at[5]], strings.Count(page[:at[4]], "\n")
		if name := fileName.FindStringSubmatch(block); name != nil {
			write := fmt.Sprintf("mkdir -p %s && printf %%s %s >%s", path.Dir(name[1]), shellWord(block), name[1])
			commands = append(commands, shown{line, write, "0"})
			continue
		} else if slices.Contains([]string{"yaml", "json", "js", "text"}, language) {
			continue
		}
		var command string
		for text := range strings.Lines(block) {
			line++
			if command += text; strings.TrimSpace(command) == "" {
				command = ""
			} else if isWhole(command) {
				status := "0"
				if promised := exits.FindStringSubmatch(command); promised != nil {
					status = promised[1]
				}
				commands, command = append(commands, shown{line, strings.TrimSpace(command), status}), ""
			}
		}
		if command != "" {
			t.Errorf("the block that ends on line %d isn't shell; mark it as text if it holds no commands", line)
		}
	}
	return commands
}

// isWhole asks bash, which warns of an open here-document as it does of an open quote.
func isWhole(command string) bool {
	complaint, err := exec.Command("bash", "-nc", command).CombinedOutput()
	return err == nil && len(complaint) == 0 && !strings.HasSuffix(command, "\\\n")
}

func shellWord(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

func whyNotRun(command string) string {
	for _, entry := range notRun {
		if strings.HasPrefix(command, entry.start) {
			return entry.reason
		}
	}
	return ""
}

// TestDocsCommandsRun types each page's commands into one shell, in order. testdata/docs/reader.sh is that shell.
func TestDocsCommandsRun(t *testing.T) {
	t.Parallel()
	pages := manual(t)
	for _, entry := range notRun {
		if !strings.Contains(strings.Join(slices.Collect(maps.Values(pages)), ""), "\n"+entry.start) {
			t.Errorf("no page shows %q any more; take it off the list", entry.start)
		}
	}
	for name, page := range pages {
		t.Run(path.Base(name), func(t *testing.T) {
			t.Parallel()
			var steps []string
			for _, c := range commandsOn(t, page) {
				if reason := whyNotRun(c.command); reason != "" {
					t.Logf("not run: %s (%s)", c.command, reason)
				} else {
					steps = append(steps, fmt.Sprintf("step %s:%d %s %s", name, c.line, c.status, shellWord(c.command)))
				}
			}
			if steps != nil {
				t.Log(followPage(t, name, strings.Join(steps, "\n")).OK().Says(fmt.Sprintf("ran %d commands", len(steps))).Stdout)
			}
		})
	}
}

// followPage runs the steps where there is only loopback, and ends all that they started.
func followPage(t *testing.T, name, steps string) harness.Result {
	for program, from := range map[string]string{"unshare": "util-linux", "script": "bsdutils", "curl": "", "git": "", "jq": "", "make": "", "python3": ""} {
		testenv.Program(t, program, cmp.Or(from, program))
	}
	var d *harness.Machine
	// This is `ip link set lo up`, without iproute2.
	setUp := `python3 -c 'import fcntl, socket, struct; fcntl.ioctl(socket.socket(), 0x8914, struct.pack("16sH22x", b"lo", 1))'`
	if strings.Contains(steps, "./cmd/sandpit") {
		// Go's build cache knows packages by their path, so the clone takes the checkout's.
		d, setUp = harness.CloneCheckout(t), setUp+`; mount --bind ~/clone "$CHECKOUT"`
		caches, err := exec.Command(testenv.Program(t, "go", "Go"), "env", "GOCACHE", "GOMODCACHE").Output()
		d.Must(err)
		build, modules, _ := strings.Cut(strings.TrimSpace(string(caches)), "\n")
		d.Env = append(d.Env, "GOCACHE="+build, "GOMODCACHE="+modules, "GOPROXY=off", "CGO_ENABLED=0")
	} else {
		d = harness.NewMachine(t)
	}
	if strings.Contains(steps, "-- claude") {
		testenv.Program(t, "node", "Node.js 24")
		// A clone would cover the pinned agents where they lie.
		modules := path.Join(d.Top, "node_modules")
		setUp = fmt.Sprintf("mkdir %[2]s; mount --bind %[1]s %[2]s; %[3]s", shellWord(testenv.NodeModule(t, "agents")), shellWord(modules), setUp)
		d.PrependPath(path.Join(modules, ".bin"))
		d.Env = append(d.Env, "ANTHROPIC_API_KEY="+harness.MadeUpKey)
	}
	if strings.Contains(steps, "psql") || strings.Contains(steps, "examples/support ") {
		testenv.Program(t, "psql", "postgresql and python3-psycopg2")
	}
	if strings.Contains(steps, "$DATABASE_URL") {
		d.Env = append(d.Env, "DATABASE_URL="+testenv.StartPostgres(t).URL("postgres"))
	}
	d.Env = append(d.Env, "CHECKOUT="+testenv.Repo(t), "USER=reader")
	for to, from := range map[string]string{".": "e2e/testdata/docs/project", "examples": "examples", "packaging": "packaging"} {
		d.Must(os.CopyFS(d.Path(to), os.DirFS(testenv.Repo(t, from))))
	}
	d.GitInit()

	fixtures := testenv.Repo(t, "e2e", "testdata", "docs")
	cmd := d.Unshared(setUp, "bash", path.Join(fixtures, "reader.sh"), path.Join(fixtures, strings.TrimSuffix(path.Base(name), ".md")+".sh"), d.Write("~/steps", steps))
	cmd.Args = slices.Insert(cmd.Args, 1, "--net", "--pid", "--mount-proc", "--kill-child")
	return d.Finish(cmd)
}

// TestDocsNameRealCommandsAndFlags covers what sentences and tables mention, which is too partial to run.
func TestDocsNameRealCommandsAndFlags(t *testing.T) {
	t.Parallel()
	d, helps := harness.NewMachine(t), map[string]string{}
	help := func(command string) string {
		if helps[command] == "" {
			helps[command] = d.Sandpit(append(strings.Fields(command), "--help")...).OK().Stdout
		}
		return helps[command]
	}
	for name, page := range manual(t) {
		for _, span := range regexp.MustCompile("`(sandpit )?([a-z][^`\n]*)`").FindAllStringSubmatch(page, -1) {
			command, words := "", strings.Fields(span[2])
			for len(words) > 0 && strings.Contains(help(command), "\n  "+words[0]+"  ") {
				command, words = command+" "+words[0], words[1:]
			}
			if command == "" {
				if span[1] != "" {
					t.Errorf("%s shows %s, which is no command", name, span[0])
				}
				continue
			}
			for _, flag := range regexp.MustCompile(`--[a-z-]+`).FindAllString(span[2], -1) {
				if !strings.Contains(help(command), " "+flag+" ") {
					t.Errorf("%s shows %s, but that command has no %s", name, span[0], flag)
				}
			}
		}
	}
}
