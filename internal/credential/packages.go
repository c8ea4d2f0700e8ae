package credential

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

const cargoManifest, goManifest = ".cargo-checksum.json", "modules.txt"

// MarksPackage reports whether an entry of this name shows that a package manager filled the folder dir.
func MarksPackage(dir, name string) bool {
	switch base := path.Base(dir); name {
	case "package.json":
		return slices.Contains(strings.Split(dir, "/"), "node_modules")
	case goManifest, "autoload.php":
		return base == "vendor"
	case "go.mod":
		return strings.Contains(base, "@v")
	case "specifications": // as in vendor/bundle/ruby/3.3.0
		return strings.Trim(base, "0123456789.") == "" && oneOf(path.Base(path.Dir(dir)), "ruby jruby gems")
	case cargoManifest, ".cargo-ok", "conda-meta":
		return true
	}
	// In any other folder, such as one that `pip install -t` filled, packages lie among their user's own files.
	return strings.HasSuffix(name, ".dist-info") && strings.HasSuffix(dir, "-packages")
}

// Manifest returns the file that lists what a package manager put in a folder, given an entry of that folder, or "".
func Manifest(name string) string {
	if strings.HasSuffix(name, ".dist-info") {
		return name + "/RECORD"
	} else if name == cargoManifest || name == goManifest {
		return name
	}
	return ""
}

// Lists reports whether a manifest's text has a file, by its path from the manifest's folder. Such a file is the
// package's own, whatever it holds. A dotfile was packed by accident, and only Cargo would miss it.
func Lists(manifest, text, file string, size int64) bool {
	switch {
	case manifest == cargoManifest:
		return strings.Contains(text, `"`+file+`":`)
	case strings.HasPrefix(path.Base(file), "."):
		return false
	case manifest == goManifest:
		return strings.HasPrefix(text, "# ") && strings.Contains(text, "\n"+path.Dir(file)+"\n")
	}
	_, rest, listed := strings.Cut("\n"+text, "\n"+file+",")
	line, _, _ := strings.Cut(rest, "\n")
	return listed && strings.HasSuffix(strings.TrimSpace(line), fmt.Sprint(",", size))
}

// CacheMarks are files which show that a tool filled the folder around them, and can do so again.
var CacheMarks = []string{"CACHEDIR.TAG", "pyvenv.cfg"}

// CacheName reports whether a folder of this name is one that a tool fills, and can fill again.
func CacheName(name string) bool {
	return oneOf(name, "node_modules __pycache__ .pytest_cache .mypy_cache .ruff_cache .tox .nox .gradle .next .nuxt "+
		".turbo .parcel-cache")
}

// SourceOf returns the file from which Python compiled one, and whose strings that has, or "".
func SourceOf(file string) string {
	dir, name := path.Split(file)
	if module, _, _ := strings.Cut(name, "."); path.Base(dir) == "__pycache__" && path.Ext(name) == ".pyc" {
		return path.Join(dir, "..", module+".py")
	}
	return ""
}
