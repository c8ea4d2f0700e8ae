package bench

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/state"
)

// BenchmarkPage opens the timeline of a journal of 100,000 events, beside one of 1,000.
func BenchmarkPage(b *testing.B) {
	const journals = 5 // of each size, as each has only one first opening
	p := newProject(b, 1)
	for i := range journals {
		p.fillJournal(fmt.Sprint("short", i), 1000)
		p.fillJournal(fmt.Sprint("long", i), 100_000)
	}
	open := p.signIn()
	opened := map[string]int{}
	next := func(size string) func() time.Duration {
		return func() time.Duration {
			opened[size]++
			return open(fmt.Sprint("/sandboxes/", size, opened[size]%journals))
		}
	}
	// With -benchtime 1x, no journal is opened twice here.
	b.Run("first-opening", func(b *testing.B) { compare(b, journals-1, "short", next("long"), next("short")) })
	for name, query := range map[string]string{"first-page": "", "last-page": "?from=-1"} {
		b.Run(name, func(b *testing.B) {
			compare(b, 30, "short", func() time.Duration { return open("/sandboxes/long0" + query) }, func() time.Duration { return open("/sandboxes/short0" + query) })
		})
	}
}

func (p project) fillJournal(name string, events int) {
	p.time(p.binary, "run", "--name", name, "--", "true")
	box, err := sandbox.Store{State: state.Dir(filepath.Join(filepath.Dir(p.dir), "state"))}.Open(name)
	p.must(err)
	p.must(box.Hold(func(held sandbox.Held) error {
		for i := range events {
			command := []string{"cat", fmt.Sprint("file", i)}
			p.must(held.Journal.Append(journal.WithDetail(journal.Event{Kind: journal.KindExec, Summary: "cat " + command[1]}, sandbox.CommandDetail{Command: command})))
		}
		return nil
	}))
}

// signIn starts `serve --open`, and returns a function that times a page.
func (p project) signIn() func(path string) time.Duration {
	server := exec.Command(p.binary, "serve", "--open", "--listen", "127.0.0.1:0")
	server.Env = append(p.env, "BROWSER=true")
	printed, err := server.StdoutPipe()
	p.must(err)
	p.must(server.Start())
	p.b.Cleanup(func() { _ = server.Process.Signal(os.Interrupt); _ = server.Wait() })
	var link []string
	for lines := bufio.NewScanner(printed); link == nil && lines.Scan(); {
		link = regexp.MustCompile(`(http://\S+)/join\?code=(\w+)`).FindStringSubmatch(lines.Text())
	}
	jar, _ := cookiejar.New(nil)
	client := http.Client{Jar: jar}
	fetch := func(method, path string) time.Duration {
		request, err := http.NewRequest(method, link[1]+path, nil)
		p.must(err)
		request.Header.Set("Origin", link[1])
		start := time.Now()
		response, err := client.Do(request)
		p.must(err)
		defer response.Body.Close()
		_, err = io.Copy(io.Discard, response.Body)
		if p.must(err); response.StatusCode != http.StatusOK || response.Request.URL.Path == "/signin" {
			p.b.Fatalf("%s: %s at %s", path, response.Status, response.Request.URL)
		}
		return time.Since(start)
	}
	fetch(http.MethodPost, "/join?code="+url.QueryEscape(link[2]))
	return func(path string) time.Duration { return fetch(http.MethodGet, path) }
}
