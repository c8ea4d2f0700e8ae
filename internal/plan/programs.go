package plan

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/sandpit-project/sandpit/internal/hostpath"
	"github.com/sandpit-project/sandpit/internal/isolate/spec"
)

func (p *Plan) tools(agentWritable []string) tools {
	tools := tools{
		Path: filepath.SplitList(p.Host.Env["PATH"]), Home: p.Home,
		Untrusted: append(agentWritable, p.AllState()),
	}
	if p.Host.Operator != "" {
		tools.Untrusted = append(tools.Untrusted, p.Host.Operator)
	}
	for _, name := range strings.Fields(toolHomes) {
		tools.Homes = append(tools.Homes, p.Host.Env[name])
	}
	if len(p.Command) > 0 {
		tools.Program = lookPath(p.Command[0], tools.Path)
	}
	return tools
}

// executables resolves `commands:`. A name with a slash at its end is a folder of programs.
func (p *Plan) executables() ([]string, error) {
	if p.Policy.Commands == nil {
		return nil, nil
	}
	// The kernel executes the dynamic loader for each program that names it.
	names := []string{}
	for _, pattern := range []string{"/lib64/ld-linux-*", "/lib/ld-linux-*", "/lib/ld-musl-*"} {
		loaders, _ := filepath.Glob(pattern)
		names = append(names, loaders...)
	}
	paths := []string{spec.SelfPath}
	for _, name := range append(names, p.Policy.Commands...) {
		path := lookPath(name, filepath.SplitList(p.Host.Env["PATH"]))
		if path != "" && !filepath.IsAbs(path) {
			path = filepath.Join(p.Project, path)
		}
		switch program, err := hostpath.Resolve(path); {
		case path == "" || err != nil:
			return nil, fmt.Errorf("`commands` lists %s, which isn't installed; install it, or take it off the list",
				name)
		case program.IsDir:
			paths = append(paths, program.Real+"/")
		default:
			paths = append(paths, program.Real)
		}
	}
	return paths, nil
}

// lookPath finds a command as the host's shell would, or returns "".
func lookPath(name string, path []string) string {
	if strings.Contains(name, "/") {
		return name
	}
	for _, dir := range path {
		if info, err := os.Stat(filepath.Join(dir, name)); err == nil && filepath.IsAbs(dir) &&
			info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
			return filepath.Join(dir, name)
		}
	}
	return ""
}
