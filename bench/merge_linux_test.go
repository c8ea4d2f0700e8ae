package bench

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/scenario/shard"
	"github.com/sandpit-project/sandpit/internal/state"
	"github.com/sandpit-project/sandpit/internal/testenv"
)

var mergeCount = flag.Int("merged", 100_000, "how many trials BenchmarkMerge joins")

const mergeShards = 20

// BenchmarkMerge joins shards that hold copies of the shop's real trials, five to a case, and writes
// JUnit and HTML. Peak memory is compared with that of a tenth of the trials.
func BenchmarkMerge(b *testing.B) {
	p := newProject(b, 1)
	_, _, real := p.usage("test", testenv.Repo(b, "examples/shop"), "--shard", "1/1", "--trials", "20")
	runs, err := result.List(state.Dir(filepath.Join(p.dir, "../state")), "")
	if err != nil {
		b.Fatal(err)
	}
	var samples []result.Trial
	for trial, err := range runs[0].Trials() {
		if err != nil {
			b.Fatal(err)
		}
		samples = append(samples, trial)
	}
	merge := func(trials int) (took time.Duration, peakMiB float64, cpu time.Duration) {
		dir := b.TempDir()
		var stored, packed int64
		for number := 1; number <= mergeShards; number++ {
			run := *runs[0]
			run.Suite, run.Planned, run.Shard = "", trials, &result.Shard{Share: result.Share{Number: number, Of: mergeShards}}
			file := filepath.Join(dir, fmt.Sprint(number))
			run.Dir = b.TempDir()
			if err := writeShard(file, run, samples); err != nil {
				b.Fatal(err)
			}
			stored, packed = stored+sizeOf(b, filepath.Join(run.Dir, result.TrialsFile)), packed+sizeOf(b, file)
		}
		b.ReportMetric(float64(stored)/float64(trials), "stored-B/trial")
		b.ReportMetric(float64(packed)/float64(trials), "packed-B/trial")
		return p.usage("report", "merge", dir, "--junit", "../junit.xml", "--html", "../report.html")
	}
	for b.Loop() {
		_, small, _ := merge(*mergeCount / 10)
		took, large, cpu := merge(*mergeCount)
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(took.Seconds(), "s")
		b.ReportMetric(cpu.Seconds(), "cpu-s")
		b.ReportMetric(large, "peak-MiB")
		b.ReportMetric(large/small, "x-memory-of-a-tenth")
		b.ReportMetric(real.Seconds()*1000/float64(len(samples)), "cpu-ms/shop-trial")
	}
}

// usage runs a command of Sandpit's that must succeed.
func (p project) usage(args ...string) (took time.Duration, peakMiB float64, cpu time.Duration) {
	cmd := exec.Command(p.binary, args...)
	cmd.Dir, cmd.Env = p.dir, p.env
	start := time.Now()
	if output, err := cmd.CombinedOutput(); err != nil {
		p.b.Fatalf("%v\n%s", err, output)
	}
	used := cmd.ProcessState
	return time.Since(start), float64(used.SysUsage().(*syscall.Rusage).Maxrss) / 1024, used.UserTime() + used.SystemTime()
}

func writeShard(path string, run result.Run, samples []result.Trial) error {
	w, err := result.CreateIn(run.Dir, run)
	if err != nil {
		return err
	}
	for index := run.Shard.Number - 1; index < run.Planned && err == nil; index += run.Shard.Of {
		trial := samples[index%len(samples)]
		trial.Index, trial.Variables = index, map[string]jv.Value{"case": jv.NewString(fmt.Sprint(index / 5))}
		err = w.Add(trial)
	}
	w.Verdict = result.Passed
	file, failure := os.Create(path)
	if err := errors.Join(err, failure, w.Close()); err != nil {
		return err
	}
	return errors.Join(shard.Write(file, sandbox.Store{}, w.Run), file.Close())
}

func sizeOf(b *testing.B, path string) int64 {
	info, err := os.Stat(path)
	if err != nil {
		b.Fatal(err)
	}
	return info.Size()
}
