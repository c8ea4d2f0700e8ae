package gitdir

import (
	"path"
	"strings"

	"github.com/sandpit-project/sandpit/internal/workspace/gitfmt"
)

// Role is what a file in a git folder is for.
type Role int

const (
	// Obeyed is a hook, or anything unknown.
	Obeyed Role = iota
	Config
	// Lock is a file that exists only while git is at work.
	Lock
	// Cache is one that git makes again when it needs it.
	Cache
	Object
	// LargeObject is one of Git LFS.
	LargeObject
	Ref
	PackedRefs
	// RefTable holds refs in the newer format.
	RefTable
	Index
	// Note is a log or a message, which changes nothing that git does.
	Note
	// Operation is the state of a merge, rebase or the like that is under way.
	Operation
)

// operations name each by its file or folder.
var operations = [][2]string{
	{"rebase-merge", "rebase"}, {"rebase-apply", "rebase"}, {"MERGE_HEAD", "merge"},
	{"CHERRY_PICK_HEAD", "cherry-pick"},
	{"REVERT_HEAD", "revert"}, {"sequencer", "cherry-pick"}, {"BISECT_LOG", "bisect"},
}

// SplitCheckout splits off the folder of a linked work tree, which has a HEAD and an index of its own.
func SplitCheckout(name string) (prefix, rest string) {
	if parts := strings.SplitN(name, "/", 3); len(parts) == 3 && parts[0] == "worktrees" {
		return "worktrees/" + parts[1] + "/", parts[2]
	}
	return "", name
}

// RoleOf classifies a regular file by its path in the git folder.
func RoleOf(name string) Role {
	prefix, name := SplitCheckout(name)
	top, below, _ := strings.Cut(name, "/")
	switch {
	case top == "hooks" && strings.HasSuffix(name, ".sample"):
		return Cache
	case top == "hooks", top == "objects" && strings.HasSuffix(name, "alternates"),
		strings.HasPrefix(name, "refs/replace/"):
		return Obeyed
	case strings.HasSuffix(name, ".lock"), name == "gc.pid", top == "objects" && strings.Contains(name, "/tmp_"):
		return Lock
	case top == "objects" && prefix == "" && IsConstant(path.Dir(name), path.Base(name)):
		return Object
	case top == "lfs" && IsConstant(path.Dir(name), path.Base(name)):
		return LargeObject
	case top == "objects", top == "lfs", top == "rr-cache", name == "info/refs", strings.HasPrefix(top, "sharedindex."):
		return Cache
	case name == "HEAD", top == "refs" && below != "":
		return Ref
	case top == "logs" && below != "":
		return Note
	case top == "reftable":
		return RefTable
	case strings.HasPrefix(name, "BISECT_"):
		return Operation
	}
	for _, operation := range operations {
		if top == operation[0] {
			return Operation
		}
	}
	switch name {
	case "config", "config.worktree":
		return Config
	case "packed-refs":
		return PackedRefs
	case "index":
		return Index
	case "REBASE_HEAD", "AUTO_MERGE", "MERGE_MODE", "MERGE_RR", "MERGE_MSG", "MERGE_AUTOSTASH", "SQUASH_MSG":
		return Operation
	case "ORIG_HEAD", "FETCH_HEAD", "COMMIT_EDITMSG", "TAG_EDITMSG", "description", "gc.log":
		return Note
	}
	return Obeyed
}

// IsConstant reports whether a file is an object, a pack or an object of Git LFS, whose content follows from its name.
func IsConstant(dir, name string) bool {
	const shortest = 38
	if len(name) < shortest {
		return false
	}
	if stem, isPack := strings.CutPrefix(name, "pack-"); isPack {
		stem, extension, _ := strings.Cut(stem, ".")
		return strings.HasSuffix("/"+dir, "/objects/pack") && gitfmt.IsHex(stem) &&
			(extension == "pack" || extension == "idx")
	}
	parent, last := path.Split("/" + dir)
	return len(last) == 2 && gitfmt.IsHex(last+name) &&
		(strings.HasSuffix(parent, "/objects/") || strings.HasSuffix(parent, "/lfs/objects/"+name[:2]+"/"))
}

// Around returns the innermost git folder around a path: a .git, or a submodule's in there. If isGit, the tree
// itself is one. hasHead says whether a folder has a HEAD.
func Around(name string, isGit bool, hasHead func(dir string) bool) (dir, rest string, found bool) {
	dir, rest = ".", name
	if !isGit {
		at := strings.Index("/"+name+"/", "/.git/")
		if at < 0 {
			return "", "", false
		}
		dir, rest = name[:at+len(".git")], strings.TrimPrefix(name[at+len(".git"):], "/")
	}
	for {
		prefix, plain := SplitCheckout(rest)
		below, isModule := strings.CutPrefix(plain, "modules/")
		// A submodule's name may have slashes.
		inner, more := path.Join(dir, prefix, "modules"), isModule
		for found = false; more && !found; found = hasHead(inner) {
			var part string
			part, below, more = strings.Cut(below, "/")
			inner += "/" + part
		}
		if !found {
			return dir, rest, true
		}
		dir, rest = inner, below
	}
}
