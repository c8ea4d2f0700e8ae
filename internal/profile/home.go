package profile

import (
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/textfile"
)

const maxInstructionSize, maxInstructionEntries, maxDeep = 256 << 10, 1000, 6

// Setup is what an agent's home is made from, besides its route.
type Setup struct {
	// Project is its path inside.
	Project string
	// Env is the environment inside, with placeholders in the place of keys.
	Env map[string]string
	// SkipPrompts has the agent act without asking for permission.
	SkipPrompts bool
}

// Home is the files for a new sandbox's home.
type Home struct {
	Files map[string][]byte
	// Executables are some of those.
	Executables []string
	// LeftOut names what the agent has outside and not inside.
	LeftOut []string
}

// Furnish copies settings by a list of harmless keys, so no credential or unguarded server comes along.
func (r Route) Furnish(setup Setup) Home {
	h := &home{Setup: setup, Route: r}
	h.files, h.leftOut = maps.Clone(r.files), slices.Clone(r.leftOut)
	r.configure(h)
	if !r.user.Personal || r.user.Home == "" {
		return Home{Files: h.files}
	}
	for name := range strings.FieldsSeq(r.instructions) {
		h.copyInstructions(name, 0)
	}
	for name := range strings.FieldsSeq(r.extras) {
		entries, _ := os.ReadDir(filepath.Join(r.dir, name))
		if info, err := os.Stat(filepath.Join(r.dir, name)); err == nil && (!info.IsDir() || len(entries) > 0) {
			h.leave(name, "")
		}
	}
	slices.Sort(h.leftOut)
	return Home{h.files, h.executables, slices.Compact(h.leftOut)}
}

type home struct {
	Setup
	Route
	entries     int
	executables []string
}

// leave notes that something in the user's folder of settings stays outside.
func (h *home) leave(name, why string) {
	h.leftOut = append(h.leftOut, h.user.shown(filepath.Join(h.dir, name))+why)
}

// pick copies the listed keys of one of the user's JSON files. A dot in a key steps into an object, and lists add up.
func (h *home) pick(into *settings, f source, keys string) {
	if h.user.Personal {
		into.merge(f, keys)
	}
}

func (s *settings) merge(f source, keys string) {
	for key := range strings.FieldsSeq(keys) {
		value, before := valueAt(f.json, key), valueAt(s.Value, key)
		if value.Kind() == jsonvalue.Array {
			value = jsonvalue.NewArray(slices.Concat(before.Items(), value.Items())...)
		}
		if !value.IsNull() {
			s.set(key, value)
		}
	}
}

// leaveRest notes the keys of a file that are neither listed nor within one that is.
func (h *home) leaveRest(f source, keys string) {
	listed := strings.Fields(keys + " $schema")
	var rest []string
	var visit func(prefix string, v jsonvalue.Value)
	visit = func(prefix string, v jsonvalue.Value) {
		for _, member := range v.Members() {
			key := prefix + member.Key
			isEmpty := member.Value.Kind() >= jsonvalue.Array && member.Value.Len() == 0
			if slices.ContainsFunc(listed, func(inner string) bool { return strings.HasPrefix(inner, key+".") }) {
				visit(key+".", member.Value)
			} else if !slices.Contains(listed, key) && !isEmpty {
				rest = append(rest, key)
			}
		}
	}
	visit("", f.json)
	h.leaveKeys(f, rest)
}

func (r *Route) leaveKeys(f source, keys []string) {
	if len(keys) > 0 {
		r.leftOut = append(r.leftOut, fmt.Sprintf("%.500s in %s", strings.Join(keys, ", "), f.shown))
	}
}

func newSettings() *settings { return &settings{jsonvalue.NewObject()} }

func (h *home) write(name string, s *settings) { h.files[name] = append(s.Indented("  "), '\n') }

// copyInstructions copies prompts, and the files of skills and hooks. Any other may hold anything.
func (h *home) copyInstructions(name string, depth int) {
	if h.entries++; h.entries == maxInstructionEntries {
		h.leave(name, fmt.Sprintf(" and all after it (the limit is %d files and folders)", maxInstructionEntries))
	}
	real, err := filepath.EvalSymlinks(filepath.Join(h.dir, name))
	if err != nil || h.entries >= maxInstructionEntries {
		return
	}
	info, err := os.Stat(real)
	isPrompt := path.Ext(name) == ".md" || path.Ext(name) == ".toml" && h.folder == ".gemini"
	switch {
	case err == nil && info.IsDir() && depth < maxDeep:
		entries, _ := os.ReadDir(real)
		for _, entry := range entries {
			if !strings.HasPrefix(entry.Name(), ".") && entry.Name() != "node_modules" &&
				entry.Name() != "__pycache__" {
				h.copyInstructions(name+"/"+entry.Name(), depth+1)
			}
		}
	case err == nil && info.Mode().IsRegular() && isPrompt && filepath.Ext(real) == path.Ext(name):
		if text, err := textfile.Read(real, maxInstructionSize); err == nil {
			h.files[h.folder+"/"+name] = text
		} else {
			h.leave(name, fmt.Sprintf(" (%v)", err))
		}
	case err == nil && info.Mode().IsRegular() && h.comesAlong(name, real):
		h.copyScript(filepath.Join(h.dir, name), h.folder+"/"+name)
	default:
		top, _, _ := strings.Cut(name, "/")
		h.leave(top, " (what isn't a prompt)")
	}
}
