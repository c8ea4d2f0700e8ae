// Package porthint finds the port that a program meant to reach at a name. A refused name gets no address, so no
// connection ever shows it; the program's arguments or variables usually do.
package porthint

import (
	"io"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sandpit-project/sandpit/internal/policy"
)

const (
	maxProcesses, maxText = 256, 64 << 10
	timeout               = time.Second
)

// Find searches the processes of a /proc, the newest first. It returns 0 if none says.
func Find(proc fs.FS, name string) uint16 {
	found := make(chan uint16, 1)
	go func() { found <- search(proc, name) }() // a process can make the reading of its memory wait
	select {
	case port := <-found:
		return port
	case <-time.After(timeout):
		return 0
	}
}

func search(proc fs.FS, name string) uint16 {
	entries, _ := fs.ReadDir(proc, ".")
	var pids []int
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			pids = append(pids, pid)
		}
	}
	slices.SortFunc(pids, func(a, b int) int { return b - a })
	for _, file := range []string{"cmdline", "environ"} {
		for _, pid := range pids[:min(len(pids), maxProcesses)] {
			if port := InWords(words(proc, path.Join(strconv.Itoa(pid), file)), name); port != 0 {
				return port
			}
		}
	}
	return 0
}

func words(proc fs.FS, name string) []string {
	file, err := proc.Open(name)
	if err != nil {
		return nil
	}
	defer file.Close()
	text, _ := io.ReadAll(io.LimitReader(file, maxText)) // it may have ended
	return strings.Split(string(text), "\x00")
}

// InWords returns the port that a command line, or a list of variables, gives for a name, or 0.
func InWords(words []string, name string) uint16 {
	line := strings.ToLower(strings.Join(words, " "))
	if !strings.Contains(line, name) {
		return 0
	}
	host := `(?:^|[^\w.-])` + regexp.QuoteMeta(name) + `\.?`
	match := func(pattern string) []string { return regexp.MustCompile(pattern).FindStringSubmatch(line) }
	if m := match(host + `(?::|["']?,\s*|\s+)(\d{1,5})(?:$|[^\w.])`); m != nil {
		return number(m[1])
	}
	if m := match(`([a-z]+)(?:\+\w+)?://(?:[^\s/]*@)?` + regexp.QuoteMeta(name) + `(?:$|[^\w.-])`); m != nil {
		rule, _ := policy.ParseAllow(m[1] + "://" + name)
		if _, ports := rule.Destination(); rule.Host != "" {
			return ports[len(ports)-1]
		}
		return 0
	}
	if m := match(`/dev/tcp/` + regexp.QuoteMeta(name) + `/(\d+)`); m != nil {
		return number(m[1])
	}
	if m := match(`(\w*)host=` + regexp.QuoteMeta(name) + `(?:$|[^\w.-])`); m != nil {
		if m = match(`\b` + m[1] + `port=(\d+)`); m != nil {
			return number(m[1])
		}
	}
	usual, known := map[string]uint16{
		"ssh": 22, "scp": 22, "sftp": 22, "psql": 5432, "pg_dump": 5432, "pg_isready": 5432,
		"mysql": 3306, "mariadb": 3306, "redis-cli": 6379, "mongosh": 27017,
	}[path.Base(words[0])]
	if !known || match(host+`(?:$|[^\w.-])`) == nil {
		return 0
	}
	if m := match(`\s(?:-p\s*|--port[\s=])(\d+)(?:$|\s)`); m != nil {
		return number(m[1])
	}
	return usual
}

func number(digits string) uint16 {
	port, err := strconv.ParseUint(digits, 10, 16)
	if err != nil {
		return 0
	}
	return uint16(port)
}
