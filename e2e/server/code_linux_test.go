package server_test

import (
	"testing"

	"github.com/sandpit-project/sandpit/e2e/harness"
)

func TestServerRunsCodeInTheOperatorsLanguages(t *testing.T) {
	t.Parallel()
	d := harness.NewMachine(t)
	tool := d.Write("~/tools/shout", "#!/bin/sh\ntr a-z A-Z < \"$1\"\n")
	d.Write(d.Top+"/state/languages.yaml", "version: 1\nlanguages: {shout: {file: a.txt, run: ["+tool+", '{dir}/{file}']}}\n")
	o := d.Serve()
	plain := o.Team("plain").Sandbox("")
	plain.At("POST /code", `{"language": "bash", "source": "pwd", "tests": [{"name": "where", "expect": "/workspace"}]}`).Is(200).Says(`"outcome":"ok"`)
	plain.At("POST /code", `{"language": "bash", "source": "true\nfi"}`).Is(200).Says(`"outcome":"compile_error"`, `"line":2`)
	plain.At("POST /code", `{"language": "cobol", "source": "x"}`).Is(400).Says("choose from", "shout")

	const shout = `{"language": "shout", "source": "hello"}`
	plain.At("POST /code", shout).Is(200).Says(`"outcome":"missing_toolchain"`)
	o.Team("granted", "--grants", policyFile(o, "files: {read: [~/tools]}")).Sandbox("").At("POST /code", shout).Is(200).Says("HELLO")
}
