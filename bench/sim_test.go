package bench

import (
	"bufio"
	"io"
	"net/http"
	"os/exec"
	"path/filepath"
	"regexp"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/testenv"
)

// BenchmarkSimAgainstPrism has each server, in turn, answer one request of the Petstore document.
func BenchmarkSimAgainstPrism(b *testing.B) {
	document := testenv.Data(b, "openapi/petstore3.yaml")
	prism := testenv.NodeModule(b, "sim", "@stoplight/prism-cli/dist/index.js")
	sandpit, err := testenv.Build(b.TempDir(), "")
	if err != nil {
		b.Fatal(err)
	}
	dir := filepath.Join(b.TempDir(), "pets")
	if out, err := exec.Command(sandpit, "sim", "new", dir, "--from", document).CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, out)
	}
	ours := startMock(b, sandpit, "sim", "serve", dir, "--listen", "0") + "/api/v3/store/order"
	theirs := startMock(b, testenv.Program(b, "node", "Node.js 24"),
		prism, "mock", "--port", "0", document) + "/store/order"
	created, err := http.Post(ours, "application/json", nil)
	if err != nil {
		b.Fatal(err)
	}
	created.Body.Close()
	mockRate(b, theirs+"/1") // warms its compiler
	var ourRate, theirRate, rounds float64
	for b.Loop() {
		ourRate, theirRate, rounds = ourRate+mockRate(b, ours+"/1"), theirRate+mockRate(b, theirs+"/1"), rounds+1
	}
	b.ReportMetric(ourRate/rounds, "req/s")
	b.ReportMetric(theirRate/rounds, "prism-req/s")
	b.ReportMetric(ourRate/theirRate, "x-prism")
}

// startMock returns the address that a server announces. Both log each request, and both logs are dropped.
func startMock(b *testing.B, program string, args ...string) string {
	cmd := exec.CommandContext(b.Context(), program, args...)
	log, _ := cmd.StdoutPipe()
	cmd.Stderr = cmd.Stdout
	if err := cmd.Start(); err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { _ = cmd.Wait() })
	for lines := bufio.NewScanner(log); lines.Scan(); {
		if address := regexp.MustCompile(`http://127\.0\.0\.1:[1-9]\d*`).FindString(lines.Text()); address != "" {
			go func() { _, _ = io.Copy(io.Discard, log) }()
			return address
		}
	}
	b.Fatalf("%s announced no address", program)
	return ""
}

// mockRate is the requests a second that eight connections get.
func mockRate(b *testing.B, address string) float64 {
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 8}}
	var answered atomic.Int64
	var clients sync.WaitGroup
	start := time.Now()
	for range 8 {
		clients.Go(func() {
			for time.Since(start) < 3*time.Second {
				reply, err := client.Get(address)
				if err != nil || reply.StatusCode != http.StatusOK {
					b.Error(address, reply, err)
					return
				}
				_, _ = io.Copy(io.Discard, reply.Body)
				reply.Body.Close()
				answered.Add(1)
			}
		})
	}
	clients.Wait()
	return float64(answered.Load()) / time.Since(start).Seconds()
}

func BenchmarkSimFreshState(b *testing.B) {
	airline, err := sim.Load(testenv.Repo(b, "examples/airline"), testenv.Data(b, "airline/seed"))
	if err != nil {
		b.Fatal(err)
	}
	b.ReportAllocs()
	var state *sim.State
	for b.Loop() {
		state = airline.NewState(sim.Hooks{})
	}
	if len(state.IDs("reservations")) == 0 {
		b.Error("the state has no seed")
	}
}
