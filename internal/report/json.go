package report

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"

	"github.com/sandpit-project/sandpit/internal/scenario/baseline"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/termtext"
)

// JSON writes one object: the run's fields, "baseline", and "trials" with a trial a line. A trial's
// steps are left to an export.
func (r *Report) JSON(w io.Writer) error {
	head, err := json.MarshalIndent(struct {
		result.Run
		Dir      string               `json:"dir,omitempty"`
		Baseline *baseline.Comparison `json:"baseline,omitempty"`
		RestsOn  []string             `json:"rests_on,omitempty"`
	}{r.Run, r.Dir, r.Baseline, r.basis()}, "", "  ")
	if err != nil {
		return err
	}
	out, separator := bufio.NewWriter(w), ""
	fmt.Fprintf(out, "%s,\n  \"trials\": [", termtext.JSON(bytes.TrimSuffix(head, []byte("\n}"))))
	for trial, err := range r.Run.Trials() {
		if err != nil {
			return err
		}
		trial.Steps, trial.Writes = nil, nil
		text, err := json.Marshal(struct {
			ID string `json:"id"`
			result.Trial
		}{r.title(trial), trial})
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "%s\n    %s", separator, termtext.JSON(text))
		separator = ","
	}
	fmt.Fprint(out, "\n  ]\n}\n")
	return out.Flush()
}
