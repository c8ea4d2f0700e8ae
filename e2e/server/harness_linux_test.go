package server_test

import (
	"archive/tar"
	"bytes"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/sandpit-project/sandpit/e2e/harness"
)

// policyFile writes a policy outside the project, for a flag of `team`.
func policyFile(o *harness.Office, lines ...string) string {
	return o.Write(fmt.Sprintf("~/policy-%d.yaml", time.Now().UnixNano()), "version: 1\n"+strings.Join(lines, "\n")+"\n")
}

// tarOf takes pairs of names and contents.
func tarOf(files ...string) []byte {
	var packed bytes.Buffer
	archive := tar.NewWriter(&packed)
	for i := 0; i < len(files); i += 2 {
		_ = archive.WriteHeader(&tar.Header{Name: files[i], Mode: 0o644, Size: int64(len(files[i+1]))})
		_, _ = io.WriteString(archive, files[i+1])
	}
	archive.Close()
	return packed.Bytes()
}

func waitUntil(s harness.Served, state string) {
	s.T.Helper()
	s.Eventually("the sandbox to be "+state, func() bool {
		got := s.At("GET ", "")
		return strings.Contains(got.Stdout, `"state":"`+state+`"`) || state == "gone" && got.Code == 404
	})
}
