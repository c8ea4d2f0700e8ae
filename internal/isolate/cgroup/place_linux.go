package cgroup

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// callersLeaf takes in the processes of a v2 group, which can't both hold some and limit its children.
const callersLeaf = "sandpit.callers"

// place is a cgroup to make a folder in. With no needed controller it only meters.
type place struct {
	dir    string
	v2     bool
	needed []string
}

// findPlaces chooses where each controller's limit goes. If it takes a scope, pids move into that.
func (g *Group) findPlaces(controllers []string, pids ...int) ([]place, error) {
	own := groupsOf("self")
	var places []place
	addV1 := func(dir string, needed ...string) {
		if i := slices.IndexFunc(places, func(p place) bool { return p.dir == dir }); i >= 0 {
			places[i].needed = append(places[i].needed, needed...)
		} else {
			places = append(places, place{dir: dir, needed: needed})
		}
	}
	var inV2 []string
	for _, controller := range controllers {
		dir, inV1 := own[controller]
		if !inV1 {
			inV2 = append(inV2, controller)
			continue
		}
		if err := writable(dir); err != nil {
			return nil,
				fmt.Errorf(
					"this host keeps the %s controller in cgroups v1, and %w; start Sandpit in a cgroup that root has given to you, or boot with systemd.unified_cgroup_hierarchy=1", controller, err)
		}
		addV1(dir, controller)
	}
	for _, meter := range []string{"memory", "cpuacct"} {
		if dir, ok := own[meter]; ok && writable(dir) == nil {
			addV1(dir)
		}
	}
	if len(inV2) > 0 {
		p, err := g.findV2(own[unified], inV2, pids)
		if err != nil {
			return nil, err
		}
		places = append(places, p)
	}
	return places, nil
}

func (g *Group) findV2(own string, needed []string, pids []int) (place, error) {
	if own == "" {
		return place{},
			fmt.Errorf(
				"no cgroup file system with the %s controller is mounted; mount cgroup2 at /sys/fs/cgroup, or drop the limit", strings.Join(needed, " or "))
	}
	if filepath.Base(own) == callersLeaf {
		own = filepath.Dir(own)
	}
	p := place{dir: own, v2: true, needed: needed}
	ownErr := p.usable()
	switch systemd := exists("/run/systemd/system"); {
	case ownErr == nil && (!systemd || markedDelegated(own)):
		return p, nil
	case !systemd:
		return place{},
			fmt.Errorf(
				"%w, and no systemd runs here to delegate one; start Sandpit in a cgroup that is delegated to you, or in a container set the limits on the container instead", ownErr)
	}
	// Under systemd a group that is merely writable is still systemd's to arrange.
	var err error
	if g.scope, err = startScope(pids); err == nil {
		p.dir = g.scope.dir
		if err := p.usable(); err != nil {
			return place{},
				fmt.Errorf(
					"%w; have systemd delegate it: put \"[Service]\" and \"Delegate=cpu memory pids\" in /etc/systemd/system/user@.service.d/delegate.conf, run `sudo systemctl daemon-reload`, and log in again", err)
		}
		return p, nil
	}
	// With no manager of the user's own, it was root who handed this group over.
	if ownErr == nil && os.Geteuid() != 0 {
		return p, nil
	}
	return place{},
		fmt.Errorf(
			"the cgroup %s is not delegated, and systemd gave no scope: %w; log in with a systemd session (it needs dbus-user-session and XDG_RUNTIME_DIR; `loginctl enable-linger` keeps one), or give your service Delegate=yes", own, err)
}

func markedDelegated(dir string) bool {
	return slices.ContainsFunc([]string{"user.delegate", "trusted.delegate"}, func(name string) bool {
		var value [1]byte
		_, err := unix.Getxattr(dir, name, value[:])
		return err == nil && value[0] == '1'
	})
}

func writable(path string) error {
	if err := unix.Access(path, unix.W_OK); err != nil {
		return fmt.Errorf("you can't write to %s (%w)", path, err)
	}
	return nil
}

func (p place) usable() error {
	for _, file := range []string{".", "cgroup.procs", "cgroup.subtree_control"} {
		if err := writable(filepath.Join(p.dir, file)); err != nil {
			return err
		}
	}
	for _, controller := range p.needed {
		if !p.lists("cgroup.controllers", controller) {
			return fmt.Errorf("the cgroup %s lacks the %s controller", p.dir, controller)
		}
	}
	return nil
}

func (p place) lists(file, controller string) bool {
	return slices.Contains(strings.Fields(read(filepath.Join(p.dir, file))), controller)
}

// enableControllers hands the needed controllers down, and memory as a meter where there is one.
func (p place) enableControllers() error {
	var missing []string
	for _, controller := range append([]string{"memory"}, p.needed...) {
		if p.lists("cgroup.controllers", controller) && !p.lists("cgroup.subtree_control", controller) {
			missing = append(missing, "+"+controller)
		}
	}
	if len(missing) == 0 {
		return nil
	}
	err := p.makeRoom()
	if err == nil {
		err = write(filepath.Join(p.dir, "cgroup.subtree_control"), strings.Join(missing, " "))
	}
	if err != nil {
		return fmt.Errorf("enable cgroup controllers: %w; start Sandpit in a delegated cgroup of its own", err)
	}
	return nil
}

// makeRoom moves the group's processes one level down, where all its limits still hold for them.
func (p place) makeRoom() error {
	if !exists(filepath.Join(p.dir, "cgroup.type")) {
		return nil // the machine's root group is exempt from the rule
	}
	leaf := filepath.Join(p.dir, callersLeaf)
	err := os.Mkdir(leaf, 0o755)
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	// They may fork meanwhile, and one that is exiting stays listed for a moment.
	emptied := poll(timeout, func() bool {
		pids := strings.Fields(read(filepath.Join(p.dir, "cgroup.procs")))
		for _, pid := range pids {
			if pid == "0" {
				err = fmt.Errorf("%s holds a process of another pid namespace", p.dir)
				return true
			}
			if err = write(filepath.Join(leaf, "cgroup.procs"), pid); err != nil && !errors.Is(err, unix.ESRCH) {
				return true
			}
		}
		err = nil
		return len(pids) == 0
	})
	if !emptied {
		return fmt.Errorf("processes keep arriving in %s", p.dir)
	}
	return err
}
