package bench

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/recording"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/infer"
)

// cpuOf returns the processor time, of this process, that work takes. A busy machine hardly changes it.
func cpuOf(work func()) time.Duration {
	used := func() time.Duration {
		var usage syscall.Rusage
		_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it can't fail for oneself
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	runtime.GC()
	before := used()
	work()
	return used() - before
}

func saveFile(b *testing.B, path, text string) string {
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
		b.Fatal(err)
	}
	return path
}

// tangledDocument has resources whose schemas all refer to each other.
func tangledDocument(resources int) string {
	var paths, schemas []string
	for i := range resources {
		body := fmt.Sprintf(`{"content":{"application/json":{"schema":{"$ref":"#/components/schemas/T%d"}}}}`, i)
		paths = append(paths, fmt.Sprintf(`"/t%ds":{"post":{"requestBody":%s,"responses":{"201":%[2]s}}},`+
			`"/t%[1]ds/{id}":{"get":{"responses":{"200":%[2]s}}}`, i, body))
		schemas = append(schemas, fmt.Sprintf(`"T%d":{"properties":{"id":{"type":"integer"},"name":{"type":"string"},`+
			`"next":{"$ref":"#/components/schemas/T%d"},"far":{"$ref":"#/components/schemas/T%d"}}}`,
			i, (i+1)%resources, i*7%resources))
	}
	return `{"openapi":"3.0.0","paths":{` + strings.Join(paths,
		",") + `},"components":{"schemas":{` + strings.Join(schemas, ",") + `}}}`
}

// BenchmarkSimSchemas reports what ten times the schemas cost, to make and to load.
func BenchmarkSimSchemas(b *testing.B) {
	var making, loading [2]time.Duration
	for b.Loop() {
		for i, count := range []int{500, 5000} {
			dir := b.TempDir()
			document := saveFile(b, filepath.Join(dir, "api.json"), tangledDocument(count))
			var made, loaded error
			making[i] = cpuOf(func() {
				var drafted *infer.Draft
				if drafted, made = infer.Read([]string{document}, infer.Options{}); made == nil {
					_, made = drafted.Write(filepath.Join(dir, "api"))
				}
			})
			loading[i] = cpuOf(func() { _, loaded = sim.Load(filepath.Join(dir, "api")) })
			if made != nil || loaded != nil {
				b.Fatal(made, loaded)
			}
		}
	}
	b.ReportMetric(making[0].Seconds(), "s/new-500")
	b.ReportMetric(loading[0].Seconds(), "s/load-500")
	b.ReportMetric(float64(making[1])/float64(making[0]), "x-new")
	b.ReportMetric(float64(loading[1])/float64(loading[0]), "x-load")
}

// BenchmarkSimPage reports a page of 20 from a million records, as a multiple of one from 10,000. The first
// page in an order or by a field builds an index, and is reported apart.
func BenchmarkSimPage(b *testing.B) {
	const definition = `{version: 2, name: big, seed: data, tools: {
  add: {create: rows},
  change: {update: rows},
  all: {list: rows, filters: {kind: kind, owner: owner}, sorting: {by: sort},
    paging: {size: 20, page: page, after: after}, reply: {data: "{result}", total: "{total}"}}}}`
	var states [2]*sim.State
	call := func(state *sim.State, tool, args string) sim.Result {
		parsed, _ := jv.ParseString(args)
		return state.Call(b.Context(), tool, parsed)
	}
	for i, count := range []int{10_000, 1_000_000} {
		var seed strings.Builder
		for id := range count {
			fmt.Fprintf(&seed, `{"id":%d,"kind":%d,"owner":%d,"score":%d}`+"\n", id+1, id%3, id/25, id*7919%count)
		}
		dir := b.TempDir()
		saveFile(b, filepath.Join(dir, "data/rows.jsonl"), seed.String())
		simulator, err := sim.Load(saveFile(b, filepath.Join(dir, sim.FileName), definition))
		if err != nil {
			b.Fatal(err)
		}
		states[i] = simulator.NewState(sim.Hooks{})
		call(states[i], "add", `{"kind":1,"score":5}`)
		call(states[i], "change", `{"id":7,"score":9999}`)
	}
	for name, args := range map[string]string{
		"plain": `{"page":%d}`, "cursor": `{"after":%d0}`, "sorted": `{"sort":"-score","page":%d}`,
		"filtered": `{"kind":1,"sort":"score","page":%d}`, "by-value": `{"owner":%d}`,
	} {
		b.Run(name, func(b *testing.B) {
			var first, later [2]time.Duration
			for b.Loop() {
				for i, state := range states {
					page := func(n int) {
						result := call(state, "all", fmt.Sprintf(args, 1+n%150))
						if result.Body.Get("data").Len() != 20 {
							b.Fatal(result.Text())
						}
					}
					first[i] = max(first[i], cpuOf(func() { page(0) }))
					later[i] += cpuOf(func() {
						for n := range 3000 {
							page(n)
						}
					})
				}
			}
			b.ReportMetric(first[1].Seconds(), "s/first")
			b.ReportMetric(float64(later[1].Microseconds())/3000/float64(b.N), "µs/page")
			b.ReportMetric(float64(later[1])/float64(later[0]), "x-10k")
		})
	}
}

// BenchmarkSimReplayStart reports the start of a replay and its first answer, from 220 MB, as a multiple of that
// from 1 MB.
func BenchmarkSimReplayStart(b *testing.B) {
	cache, paths := recording.IndexCache(b.TempDir()), [2]string{}
	for i, count := range []int{100, 22_000} {
		text := bytes.NewBufferString(`{"format":"sandpit-recording","version":1}` + "\n")
		for n := range count {
			fmt.Fprintf(text,
				`{"http":{"method":"GET","url":"https://api.example/a?n=%d",`+
					`"status":200,"response":{"text":"%010000[1]d"}}}`+"\n", n)
		}
		paths[i] = saveFile(b, filepath.Join(b.TempDir(), "recording.jsonl"), text.String())
	}
	start := func(path string) {
		index, err := cache.Open(path)
		if err != nil {
			b.Fatal(err)
		}
		reply := httptest.NewRecorder()
		recording.NewReplay(index, "api.example", nil).ServeHTTP(reply,
			httptest.NewRequest(http.MethodGet, "/a?n=77", nil))
		if reply.Code != http.StatusOK {
			b.Fatal(reply.Body)
		}
	}
	start(paths[0])
	indexing := cpuOf(func() { start(paths[1]) })
	var took [2]time.Duration
	for b.Loop() {
		for i, path := range paths {
			took[i] += cpuOf(func() {
				for range 200 {
					start(path)
				}
			})
		}
	}
	b.ReportMetric(indexing.Seconds(), "s/indexing")
	b.ReportMetric(float64(took[1].Microseconds())/200/float64(b.N), "µs/start")
	b.ReportMetric(float64(took[1])/float64(took[0]), "x-1MB")
}
