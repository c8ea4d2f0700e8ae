package page

import (
	"fmt"
	"math"
	"regexp"
	"strings"
	"testing"
)

func TestDiffNumbersLinesAndCountsWhatIsLeftOut(t *testing.T) {
	const patch = "diff --git a/x b/x\n--- a/x\n+++ b/x\n@@ -9,3 +9,3 @@\n same\n--- <b>\n+++ \u202e\n\\ No newline " +
		"at end of file\n"
	drawn, leftOut := Diff(patch, 1000)
	text := strings.Join(
		strings.Fields(regexp.MustCompile(`</?(div|span)[^>]*>`).ReplaceAllString(drawn.String(), " ")),
		" ",
	)
	if want := `From line 9 9 9 same 10 <del>-- &lt;b&gt;</del> 10 <ins>++ \u202e</ins> No line break at the end of the file`; text != want ||
		leftOut != 0 {
		t.Errorf("got %s, less %d", text, leftOut)
	}
	if drawn, leftOut := Diff(patch, 100); leftOut != 3 || strings.Contains(drawn.String(), "<del>") {
		t.Errorf("cut short: %s, less %d", drawn, leftOut)
	}
}

func TestChartsPlaceTheirValues(t *testing.T) {
	chart := Chart{Labels: []string{"<a>", "b", "c"}, Format: func(v float64) string { return fmt.Sprint(v) },
		Series: []Series{{"one", Good, []float64{0, math.NaN(), 4}}, {"two", Bad, []float64{math.NaN(), 0, 4}}}}
	for drawn, wanted := range map[string][]string{
		chart.Lines().String(): {`cy="84.00%"`, `y1="84.00%" x2="86.17%" y2="7.00%"`, "&lt;a&gt;, one: 0"},
		chart.Bars().String():  {`y="45.50%" width="9.00%" height="38.50%"`, `y="7.00%" width="9.00%" height="38.50%"`, ">8</text>"},
	} {
		for _, want := range wanted {
			if !strings.Contains(drawn, want) || strings.Contains(drawn, "NaN") {
				t.Errorf("want %s in %s", want, drawn)
			}
		}
	}
}

func TestDiffShowsNoHeaderAsContent(t *testing.T) {
	const patch = "diff --git a/x b/x\n--- a/x\n+++ /dev/null\n@@ -1 +0,0 @@\n-text\n" +
		"diff --git a/x b/x\nnew file mode 120000\n--- /dev/null\n+++ b/x\n@@ -0,0 +1 @@\n+target\n"
	drawn, _ := Diff(patch, DiffSize(patch))
	if got := regexp.MustCompile(
		`<(ins|del)>[^<]*`,
	).FindAllString(
		drawn.String(),
		-1,
	); fmt.Sprint(
		got,
	) != "[<del>text <ins>target]" {
		t.Errorf("got %q", got)
	}
}
