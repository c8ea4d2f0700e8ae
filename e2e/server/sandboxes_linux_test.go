package server_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/coder/websocket"

	"github.com/sandpit-project/sandpit/e2e/harness"
)

func TestServedSandboxFromUploadToDiscard(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t).Serve().Team("shop")
	s := m.Having(m.Upload(`{"agent": "support", "labels": {"ticket": "7"}, "env": {"GREETING": "made-up-hello"}}`, tarOf("src/a.txt", "one\n")).Is(201).ID())
	s.Sh("pwd; echo $GREETING; echo two >>src/a.txt; echo kept >~/note; echo oops >&2; exit 3").Exits(3).Prints("/workspace", "made-up-hello").Says("oops")
	s.At("PUT /file?path=run.sh&mode=755", "#!/bin/sh\necho ran\n").Is(200)
	s.Sh("./run.sh").Prints("ran")
	s.At("GET /file?path=~/note", "").Is(200).Prints("kept")
	s.At("GET /file?path=missing", "").Is(404).Says("missing")
	s.At("GET /diff", "").Is(200).Says(`"id":"src/a.txt","status":"modified"`, `+two`, `"id":"run.sh","status":"added"`)
	s.At("POST /commands", `{"command": ["no-such-program"]}`).Is(400).Says("command not found")
	s.At("POST /commands", `{"shell": "true", "dir": "nowhere"}`).Is(400).Says("/workspace/nowhere")
	s.At("POST /commands", `{"comand": ["true"]}`).Is(400).Says("unknown field", "comand")

	s.At("POST /snapshots", `{"label": "good"}`).Is(204)
	fork := m.Having(s.At("POST /fork", "").Is(201).ID())
	s.Sh("rm -r src").OK()
	s.At("POST /restore", `{"label": "goof"}`).Is(409).Says("good")
	s.At("POST /restore", `{"label": "good"}`).Is(204)
	s.At("GET ", "").Says(`"state":"stopped"`, `"ticket":"7"`)
	s.Sh("cat src/a.txt").Prints("one", "two")

	s.At("DELETE ", "").Is(204)
	s.At("GET ", "").Is(404)
	s.At("GET /journal/verify", "").Is(200).Says(`"intact"`)
	m.Call("GET /v1/sandboxes?all=true", "").Says(`"state":"discarded"`).Omits(`"by":"user"`)
	var kinds []string
	for next, more := 0, true; more; {
		var page struct {
			Events []struct{ Kind string }
			Next   int
			More   bool
		}
		got := s.At(fmt.Sprint("GET /journal?limit=5&from=", next), "").Is(200)
		got.Omits("made-up-hello", m.Top)
		got.Into(&page)
		for _, event := range page.Events {
			kinds = append(kinds, event.Kind)
		}
		next, more = page.Next, page.More
	}
	if got := strings.Join(kinds, " "); !strings.HasPrefix(got, "start exec exit") || !strings.HasSuffix(got, "stop restore start exec exit stop") {
		t.Errorf("the journal has %s", got)
	}
	fork.Sh("cat src/a.txt ~/note").Prints("one", "two", "kept")
	fork.At("DELETE ", "").Is(204)
	m.Outside(`ls "$SANDPIT_HOME/server/teams/shop/projects"`).OK().Prints()
	m.Sandpit("team", "usage", "shop", "--json").OK().Says(`"agent": "support"`, `"starts": 3`)
}

func TestServedRepositoryInEachWorkspaceMode(t *testing.T) {
	t.Parallel()
	d := harness.NewMachine(t)
	d.Write("a.txt", "one\n")
	d.GitInit()
	m, packed := d.Serve().Team("shop"), []byte(d.Outside("tar -cz .").OK().Stdout)
	in := func(mode string) harness.Served {
		return m.Having(m.Upload(`{"policy": {"workspace": "`+mode+`"}}`, packed).Is(201).ID())
	}
	for _, s := range []harness.Served{in("staged"), in("copy")} {
		s.Sh("git mv a.txt b.txt; git commit -qm renamed; pwd").OK().Prints("/workspace")
		s.At("GET /diff", "").Is(200).Says(`"commits":1`, `"id":"b.txt"`, "renamed").Omits(d.Top)
	}
	in("read-only").Sh("cat a.txt; touch b.txt").Exits(1).Says("one", "Read-only")
}

func TestServedCommandsStreamAndOutliveTheirRequests(t *testing.T) {
	t.Parallel()
	s := harness.NewMachine(t).Serve().Team("shop").Sandbox("")
	cat := s.Later("cat; echo done >&2")
	s.At("POST "+cat+"/stdin", "caf\xc3").Is(204)
	request, err := http.NewRequest(http.MethodGet, s.URL+"/v1/sandboxes/"+s.ID+cat+"/output", nil)
	s.Must(err)
	request.Header.Set("Authorization", "Bearer "+s.Token)
	response, err := http.DefaultClient.Do(request)
	s.Must(err)
	defer response.Body.Close()
	lines := bufio.NewScanner(response.Body)
	expect := func(want string) {
		t.Helper()
		if lines.Scan(); !strings.Contains(lines.Text(), want) {
			t.Fatalf("got %s, want %s", lines.Text(), want)
		}
	}
	expect(`"start"`)
	expect(`"data":"caf"`)
	s.At("POST "+cat+"/stdin", "\xa9").Is(204)
	expect(`"offset":3,"data":"é"`)
	s.At("POST "+cat+"/stdin?close=true", "").Is(204)
	expect(`"stderr"`)
	expect(`{"event":"exit","status":0}`)
	s.At("GET "+cat+"/output?from=3&base64=true", "").Is(200).Says(`"data":"w6k="`)
	s.At("POST "+cat+"/stdin", "late").Is(409).Says("input is closed")

	sleeper := s.Later("exec sleep 600")
	s.At("POST "+sleeper+"/signal", `{"signal": "term"}`).Is(204)
	s.At("GET "+sleeper+"/output", "").Says(`"status":143`)
	s.At("POST /commands", `{"shell": "sleep 600", "timeout": "50ms"}`).Is(200).Says(`"status":124`)
	s.At("POST /commands", `{"command": ["wc", "-c"], "stdin": "12345"}`).Is(200).Says(`"stdout":"5\n"`)

	// What is left in the background neither holds up the reply nor dies of its closed output.
	s.Sh("mkfifo /tmp/go; (read word </tmp/go; echo late; echo alive >/tmp/go) & echo first").OK().Prints("first")
	s.Sh("echo >/tmp/go; cat /tmp/go").Prints("alive")

	size := 0
	for line := range strings.Lines(s.At("POST /commands", harness.ShellRequest("yes | head -c 3000000", `, "output": "stream"`)).Stdout) {
		var event struct{ Data string }
		s.Must(json.Unmarshal([]byte(line), &event))
		size += len(event.Data)
	}
	if size != 3000000 {
		t.Errorf("a stream lost output: got %d bytes", size)
	}
	s.At("POST /commands", harness.ShellRequest("head -c 5000000 /dev/zero | tr '\\0' x", "")).Says(`"truncated":true`, `"status":0`)
}

func TestServedTerminalEndsWithItsToken(t *testing.T) {
	t.Parallel()
	admin := harness.NewMachine(t).Serve().Team("shop")
	s := admin.Invite("Ada", "developer").Sandbox("")
	attach := func() (socket *websocket.Conn, expect func(string)) {
		id := s.At("POST /commands", `{"command": ["sh"], "terminal": {"rows": 11, "cols": 22}, "output": "later"}`).Is(202).ID()
		//nolint:bodyclose // the library does
		socket, _, err := websocket.Dial(t.Context(), s.URL+"/v1/sandboxes/"+s.ID+"/commands/"+id+"/socket", &websocket.DialOptions{HTTPHeader: http.Header{"Authorization": {"Bearer " + s.Token}}})
		s.Must(err)
		return socket, func(want string) {
			t.Helper()
			for seen := ""; !strings.Contains(seen, want); {
				_, message, err := socket.Read(t.Context())
				if seen += string(message); err != nil && want == "the end" {
					return
				} else if err != nil {
					t.Fatalf("%v; got %q, want %q", err, seen, want)
				}
			}
		}
	}
	socket, expect := attach()
	s.Must(socket.Write(t.Context(), websocket.MessageBinary, []byte("stty size\n")))
	expect("11 22")
	s.Must(socket.Write(t.Context(), websocket.MessageText, []byte(`{"rows": 33, "cols": 44}`)))
	s.Must(socket.Write(t.Context(), websocket.MessageBinary, []byte("stty size; exit 5\n")))
	expect("33 44")
	expect(`{"event":"exit","status":5}`)

	_, expect = attach()
	s.Sandpit("token", "revoke", s.TokenID).OK()
	s.At("GET ", "").Is(401).Says("revoked")
	expect("the end")
}

func TestServerStopsGracefullyAndAlone(t *testing.T) {
	t.Parallel()
	o := harness.NewMachine(t).Serve()
	s := o.Team("shop").Sandbox("")
	s.Sh("echo kept >file").OK()
	o.Sandpit("serve", "--listen", "127.0.0.1:0").Exits(2).Says("another `sandpit serve` is using")
	s.Later("exec sleep 600")
	o.Must(o.Process.Process.Signal(syscall.SIGTERM))
	o.Must(o.Process.Wait())
	o.Start()
	s.At("GET /journal/verify", "").Says(`"intact"`)
	s.At("GET /journal", "").Says("status 143")
	s.Sh("cat file").Prints("kept")
	s.Call("GET /v1/metrics", "").Is(200).Says(`sandpit_sandboxes_live{team="shop"} 1`, `route="GET /v1/sandboxes/{sandbox}/journal",status="200"} 1`)
	if _, err := os.Stat(o.Path("file")); err == nil {
		t.Error("the server's working folder was written to")
	}
}
