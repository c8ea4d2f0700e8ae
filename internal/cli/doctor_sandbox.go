package cli

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/sandpit-project/sandpit/internal/isolate/doctor"
)

// checkSandbox is doctor's last check, and finds what the others have no name for.
func checkSandbox(ctx context.Context) doctor.Finding {
	if said, err := runTrialSandbox(ctx); err != nil {
		return doctor.Finding{
			ID: "sandbox", Status: doctor.Fail, Detail: fmt.Sprintf("A trial sandbox failed (%v).", err),
			Cure: strings.TrimSpace(string(said)),
		}
	}
	return doctor.Finding{ID: "sandbox", Status: doctor.OK, Detail: "A trial sandbox ran."}
}

// runTrialSandbox uses an empty project, so that no policy or file of the user's plays a part.
func runTrialSandbox(ctx context.Context) ([]byte, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	project, err := os.MkdirTemp("", "sandpit-doctor")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(project)
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	// An allowed host brings up the gateway. Nothing connects to it.
	trial := exec.CommandContext(ctx, self, "run", "--rm", "--allow", "doctor.invalid", "--", "/bin/sh", "-c",
		"echo staged >trial")
	trial.Dir = project
	if home := os.Getenv("SANDPIT_HOME"); home != "" {
		if home, err = filepath.Abs(home); err != nil {
			return nil, err
		}
		trial.Env = append(trial.Environ(), "SANDPIT_HOME="+home)
	}
	return trial.CombinedOutput()
}
