package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/sandpit-project/sandpit/internal/atomicfile"
	"github.com/sandpit-project/sandpit/internal/report"
	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/server/agents/remote"
	"github.com/sandpit-project/sandpit/internal/state"
	"github.com/sandpit-project/sandpit/internal/termtext"
)

func newReport() *cobra.Command {
	var f reportFlags
	cmd := &cobra.Command{
		Use:   "report [RUN]",
		Short: "Show a run of a suite again, in any format",
		Long: `Show a stored run of sandpit test. RUN is a run's id or folder, or a suite, for
its latest run. The default is the latest run of a suite at or below this folder.`,
		Example: `  sandpit report
  sandpit report --html report.html --junit junit.xml
  sandpit report --baseline last-pass --markdown -`,
		GroupID: groupRehearse,
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := f.check(); err != nil {
				return err
			}
			run, err := findRun(firstOr(args, ""))
			if err != nil {
				return err
			}
			baseline, err := f.findBaseline(run)
			if err != nil {
				return err
			}
			return f.write(cmd, run, baseline)
		},
	}
	f.add(cmd)
	cmd.AddCommand(newMerge())
	return cmd
}

func firstOr(args []string, fallback string) string {
	if len(args) == 0 {
		return fallback
	}
	return args[0]
}

// reportFlags choose how a run is shown. Call check and findBaseline before long work, and write after it.
type reportFlags struct {
	json                  bool
	junit, markdown, html string
	baseline, upload      string
}

func (f *reportFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVar(&f.json, "json", false, "print the run and its trials as JSON")
	flags.StringVar(&f.junit, "junit", "", "write JUnit XML to `FILE`; - is standard output")
	flags.StringVar(&f.markdown, "markdown", "", "write Markdown for a pull request to `FILE`")
	flags.StringVar(&f.html, "html", "", "write a self-contained page to `FILE`")
	flags.StringVar(&f.baseline, "baseline", "",
		"compare case by case with `RUN`: an id, a run's folder, last, last-pass or none")
	flags.StringVar(&f.upload, "upload", "",
		"send the run to the Sandpit server at `URL`, with the token in "+remote.TokenVariable)
}

func (f *reportFlags) paths() []string {
	paths := slices.DeleteFunc([]string{f.junit, f.markdown, f.html}, func(path string) bool { return path == "" })
	if f.json {
		paths = append(paths, "-")
	}
	return paths
}

func (f *reportFlags) check() error {
	paths := f.paths()
	for i, path := range paths {
		if slices.Contains(paths[:i], path) {
			return fmt.Errorf("two reports would go to %q; give each a file of its own", path)
		}
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			return fmt.Errorf("%s is a folder; name a file for the report", path)
		}
	}
	if f.upload == "" {
		return nil
	}
	if _, err := remote.New(f.upload); err != nil {
		return fmt.Errorf("--upload: %w", err)
	}
	return nil
}

// write prints the summary, unless another format takes its place, and writes the files.
func (f *reportFlags) write(cmd *cobra.Command, run, baseline *result.Run) error {
	r, err := report.New(run, baseline)
	if err != nil {
		return err
	}
	if f.json {
		err = r.JSON(cmd.OutOrStdout())
	} else if !slices.Contains(f.paths(), "-") {
		err = r.Terminal(cmd.OutOrStdout())
	}
	return errors.Join(err, writeReport(cmd, run, f.junit, r.JUnit), writeReport(cmd, run, f.markdown, r.Markdown),
		writeReport(cmd, run, f.html, r.HTML), f.send(cmd, run))
}

func (f *reportFlags) send(cmd *cobra.Command, run *result.Run) error {
	if f.upload == "" {
		return nil
	}
	server, err := remote.New(f.upload)
	var receipt remote.Receipt
	if err == nil {
		receipt, err = server.Upload(cmd.Context(), run)
	}
	if err != nil {
		return fmt.Errorf("the run was NOT uploaded: %w\nit is kept here; send it with `sandpit report %s --upload %s`",
			err, run.ID, termtext.ShellWord(f.upload))
	}
	note(cmd, fmt.Sprintf("uploaded run %s as %s", run.ID, receipt.By))
	if receipt.NotCounted != "" {
		note(cmd, "no sign-off can rest on it: "+receipt.NotCounted)
	}
	return nil
}

// writeReport also notes the file, so that later trials can't read in it what is expected of them.
func writeReport(cmd *cobra.Command, run *result.Run, path string, fill func(io.Writer) error) error {
	if err := writeOutput(cmd, path, fill); err != nil || path == "" || path == "-" {
		return err
	}
	home, err := state.Open()
	if err == nil {
		err = result.NoteReport(home, run.Suite, path)
	}
	if err != nil {
		note(cmd, fmt.Sprintf("later trials may be able to read %s; keep it out of the project: %v", path, err))
	}
	return nil
}

// writeOutput fills a file, or for "-" standard output. With no path it does nothing.
func writeOutput(cmd *cobra.Command, path string, fill func(io.Writer) error) (err error) {
	switch info, missing := os.Lstat(path); {
	case path == "":
		return nil
	case path == "-":
		return fill(cmd.OutOrStdout())
	case missing == nil && !info.Mode().IsRegular(): // a link, pipe or device is written to, not replaced
		var file *os.File
		if file, err = os.OpenFile(path, os.O_WRONLY|os.O_TRUNC, 0); err == nil {
			err = errors.Join(fill(file), file.Close())
		}
	default:
		if err = os.MkdirAll(filepath.Dir(path), 0o755); err == nil {
			err = atomicfile.Stream(path, 0o644, fill)
		}
	}
	if err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	return nil
}

// findRun opens a run by its id, its folder or its suite. With no name it is the latest at or below this folder.
func findRun(name string) (*result.Run, error) {
	if filepath.Base(name) == result.RunFile {
		return result.Open(filepath.Dir(name))
	} else if _, err := os.Stat(filepath.Join(name, result.RunFile)); err == nil {
		return result.Open(filepath.Join(name, "."))
	}
	home, err := state.Open()
	if err != nil {
		return nil, err
	}
	suite, notSuite := scenario.Locate(name)
	if notSuite != nil && name != "" {
		if run, err := result.Find(home, name); !errors.Is(err, result.ErrNotFound) {
			return run, err
		}
		return nil, fmt.Errorf("%q is no run's id, run's folder or suite", name)
	}
	here, _ := os.Getwd()
	here, _ = filepath.EvalSymlinks(here)
	if name == "" {
		suite = ""
	}
	runs, err := result.List(home, suite)
	for _, run := range runs {
		if below, _ := filepath.Rel(here, run.Suite); name != "" || filepath.IsLocal(below) {
			return run, nil
		}
	}
	return nil, errors.Join(errors.New("no suite has been run here yet; start with `sandpit test SUITE`"), err)
}
