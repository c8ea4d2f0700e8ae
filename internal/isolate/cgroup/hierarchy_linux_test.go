package cgroup

import (
	"maps"
	"strings"
	"testing"
)

func TestOwnGroupIsFoundInEachLayout(t *testing.T) {
	const v2 = "30 24 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw,nsdelegate"
	for name, c := range map[string]struct {
		cgroups, mounts string
		want            map[string]string
	}{
		"unified":               {"0::/user.slice/a:b.scope", v2, map[string]string{unified: "/sys/fs/cgroup/user.slice/a:b.scope"}},
		"namespace root":        {"0::/", v2, map[string]string{unified: "/sys/fs/cgroup"}},
		"outside the namespace": {"0::/../other", v2, nil},
		"not mounted":           {"0::/a", "22 1 8:1 / / rw - ext4 /dev/sda1 rw", nil},
		"another subtree":       {"4:memory:/docker/ab", "31 24 0:27 /docker/a /m rw - cgroup cgroup rw,memory", nil},
		"subtree with a space":  {"4:memory:/docker/a/b", `31 24 0:27 /docker/a /my\040m rw - cgroup cgroup rw,memory`, map[string]string{"memory": "/my m/b"}},
		"hybrid": {
			"2:cpu,cpuacct:/a\n0::/b",
			"31 24 0:27 / /c/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct\n32 24 0:28 / /c/unified rw - cgroup2 cgroup2 rw",
			map[string]string{"cpu": "/c/cpu,cpuacct/a", "cpuacct": "/c/cpu,cpuacct/a", unified: "/c/unified/b"},
		},
	} {
		if got := parseGroups(c.cgroups, c.mounts); !maps.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

// No group is found but under a mount that the kernel listed.
func FuzzGroups(f *testing.F) {
	f.Add("0::/a/b\n4:memory:/c\n", "1 1 0:1 /a /sys/fs/cgroup rw - cgroup2 none rw\n2 1 0:2 / /m rw - cgroup none rw,memory\n")
	f.Fuzz(func(t *testing.T, cgroups, mountinfo string) {
		if dirs := parseGroups(cgroups, mountinfo); len(dirs) > 0 && !strings.Contains(mountinfo, "cgroup") {
			t.Fatalf("found %q", dirs)
		}
	})
}
