package cgroup

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// unified stands for the v2 hierarchy, which /proc/PID/cgroup lists with no controller.
const unified = ""

// groupsOf maps each v1 controller, and unified, to the folder of a process's group.
func groupsOf(process string) map[string]string {
	return parseGroups(read("/proc/"+process+"/cgroup"), read("/proc/self/mountinfo"))
}

func parseGroups(cgroups, mountinfo string) map[string]string {
	paths := map[string]string{}
	for line := range strings.SplitSeq(cgroups, "\n") {
		if parts := strings.SplitN(line, ":", 3); len(parts) == 3 {
			for controller := range strings.SplitSeq(parts[1], ",") {
				paths[controller] = parts[2]
			}
		}
	}
	dirs := map[string]string{}
	for line := range strings.SplitSeq(mountinfo, "\n") {
		before, after, _ := strings.Cut(line, " - ")
		mount, system := strings.Fields(before), strings.Fields(after)
		if len(mount) < 5 || len(system) < 3 || system[0] != "cgroup" && system[0] != "cgroup2" {
			continue
		}
		controllers := []string{unified}
		if system[0] == "cgroup" {
			controllers = strings.Split(system[2], ",")
		}
		for _, controller := range controllers {
			// A container may see only a subtree, and a path outside its namespace starts with "/..".
			path, member := paths[controller]
			below, err := filepath.Rel(unescape(mount[3]), path)
			if member && err == nil && filepath.IsLocal(below) &&
				!slices.Contains(strings.Split(path+mount[3], "/"), "..") {
				dirs[controller] = filepath.Join(unescape(mount[4]), below)
			}
		}
	}
	return dirs
}

// unescape undoes the octal escapes of mountinfo.
func unescape(field string) string {
	if plain, err := strconv.Unquote(`"` + field + `"`); err == nil {
		return plain
	}
	return field
}
