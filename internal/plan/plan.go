// Package plan works out what a sandbox may see, from its policy and from facts about the host. It reads the host
// and changes nothing: the result is data, which a back end carries out. Start at New.
package plan

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/sandpit-project/sandpit/internal/hostpath"
	"github.com/sandpit-project/sandpit/internal/isolate"
	"github.com/sandpit-project/sandpit/internal/isolate/spec"
	"github.com/sandpit-project/sandpit/internal/policy"
)

// cacheDirs are the folders of the home that stay warm between a project's sandboxes. They start
// empty: the host's own caches are neither read nor written.
const cacheDirs = ".cache .npm go/pkg .cargo/registry .cargo/git .m2/repository .gradle/caches"

// Request is what a plan is made from.
type Request struct {
	// Project is its path on the host, and ProjectInside where the agent sees it.
	Project, ProjectInside string
	Command                []string
	Policy                 policy.Policy
	// AgentPolicy is Policy too, unless the sandbox only serves an agent's, as an MCP server's does.
	AgentPolicy policy.Policy
	Host        Host
	// State is the state folder. In it lie Dir, the sandbox's own, and the project's Bases and Caches.
	// With no Caches, it shares none.
	State, Dir, Bases, Caches string
}

// Plan is what a sandbox sees, and what must be ready on the host for that.
type Plan struct {
	Request
	*View
	Env map[string]string
	// Home is the real path of the user's home, at which the agent has one of its own.
	Home string
	// Granted are the folders that the policy shows, and Tools the paths that are shown for the programs on PATH.
	Granted, Tools []string
	// WriteThrough are the host paths that the agent changes for real.
	WriteThrough []string
	// Hidden are the files that the agent doesn't see: by their paths in the project, or in full elsewhere.
	Hidden []string
	// WorkTrees are the repositories that the agent sees.
	WorkTrees []string
	// Notes are what the user must be told: weakenings, and choices made for them.
	Notes []string
	// Folders must be made, and Files written, before the walls go up. They lie in the state folder.
	Folders []string
	Files   map[string][]byte
}

// New plans the system's part. AddHost and AddWorkspace must follow. lookup has the variables that the policy names.
func New(r Request, facts isolate.Facts, lookup func(string) (string, bool)) (*Plan, error) {
	if hostpath.Within(r.State, r.Project) || hostpath.Within(r.Project, r.State) {
		return nil, fmt.Errorf("the project %s and the state folder %s overlap; "+
			"set SANDPIT_HOME to a folder outside the project", r.Project, r.State)
	}
	if err := r.CheckStaged(); err != nil {
		return nil, err
	}
	view := NewView(facts, r.Host.account())
	return &Plan{Request: r, View: view, Env: r.environment(lookup), Files: map[string][]byte{}}, nil
}

// AllState is the folder that holds the state of every team.
func (r Request) AllState() string { return cmp.Or(r.Host.State, r.State) }

// HomeDir is where the agent's home lies on the host.
func (r Request) HomeDir() string { return filepath.Join(r.Dir, "home") }

// AddHost plans all that the agent sees of the host, but for its project.
func (p *Plan) AddHost() error {
	home, err := hostpath.Resolve(p.Host.Home)
	if err != nil { // a service account's home needn't exist
		home = hostpath.Resolved{Real: p.Host.Home}
	}
	if p.Home = home.Real; p.Home == "/" {
		return errors.New("HOME is /; set it to a folder of its own")
	}
	agentWritable := p.AgentWritable()
	reads, writes, err := p.checkedGrants(agentWritable)
	if err != nil {
		return err
	}
	p.addLinks(home)
	p.addStaged()
	homeIsGranted := false
	for i, grant := range slices.Concat(reads, writes) {
		writable := i >= len(reads)
		if p.Grant(grant, writable); grant.IsDir {
			p.Granted = append(p.Granted, grant.Real)
		}
		if writable {
			p.addWriteThrough(grant.Real, "the policy lets the agent write straight to "+grant.Real)
		}
		homeIsGranted = homeIsGranted || hostpath.Within(p.Home, grant.Real)
	}
	before := len(p.Shown)
	p.addTools(p.tools(agentWritable))
	p.Tools = p.Shown[before:]
	if !homeIsGranted {
		p.addHome()
	}
	if p.Shows(p.AllState()) {
		p.Add(spec.Mount{Kind: spec.Blank, Target: p.AllState(), Optional: !homeIsGranted})
	}
	return nil
}

func (p *Plan) addWriteThrough(path, announcement string) {
	if !p.facts.BlocksSockets {
		announcement += "; on this kernel it can also reach any socket there"
	}
	p.WriteThrough, p.Notes = append(p.WriteThrough, path), append(p.Notes, announcement)
}

// AddOwn mounts a file or folder of the sandbox's own.
func (p *Plan) AddOwn(mount spec.Mount) { p.Add(mount, spec.Origin{Path: p.Dir, Owner: spec.Sandpit}) }

func (p *Plan) addHome() {
	p.AddOwn(spec.Mount{Kind: spec.Bind, Target: p.Home, Source: p.HomeDir(), Writable: true})
	for dir := range strings.FieldsSeq(cacheDirs) {
		if source := p.AddCache(dir); source != "" {
			p.Folders = append(p.Folders, source)
		}
	}
}

// CacheDir is where a shared folder of the home lies on the host.
func (r Request) CacheDir(dir string) string {
	return filepath.Join(r.Caches, strings.ReplaceAll(dir, "/", "-"))
}

// AddCache shares a folder of the home with the project's other sandboxes. It returns the folder to make, or "".
func (p *Plan) AddCache(dir string) (source string) {
	target := filepath.Join(p.Home, dir)
	if p.Caches == "" || p.Shows(target) || hostpath.Within(target, p.Project) {
		return ""
	}
	p.Add(spec.Mount{Kind: spec.Bind, Target: target, Source: p.CacheDir(dir), Writable: true, Optional: true},
		spec.Origin{Path: p.Caches, Owner: spec.Sandpit})
	return p.CacheDir(dir)
}

// MountPoints are the folders that a new home needs. Making them beforehand spares the back end that time.
func (p *Plan) MountPoints() (dirs []string) {
	for _, dir := range append(p.foldersIn(p.Home), p.Project) {
		if below, inHome := strings.CutPrefix(dir, p.Home+"/"); inHome {
			dirs = append(dirs, filepath.Join(p.HomeDir(), below))
		}
	}
	return dirs
}

// Spec is the finished plan, for a back end. Past a time limit, commands have grace to end before all is killed.
func (p *Plan) Spec(grace time.Duration) (spec.Spec, error) {
	asked := p.Policy.Limits
	walls := spec.Spec{Mounts: p.Mounts(), Listeners: ListenersFor(p.Policy.Network), Limits: spec.Limits{
		Memory: int64(asked.Memory), CPUs: float64(asked.CPUs),
		Processes: int(asked.Processes), DefaultProcesses: policy.DefaultProcesses,
	}}
	if asked.Time > 0 {
		walls.Deadline = time.Duration(asked.Time) + grace
	}
	var err error
	walls.Executables, err = p.executables()
	return walls, err
}

// ListenersFor returns those that lead the rules' connections to the gateway.
func ListenersFor(rules policy.Network) spec.Listeners {
	listeners := spec.Listeners{LoopbackPorts: rules.LoopbackPorts(), Ports: rules.Ports()}
	for _, address := range rules.Addresses() {
		listeners.Addresses = append(listeners.Addresses, address.As4())
	}
	return listeners
}
