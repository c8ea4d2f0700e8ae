package warm

import (
	"path"
	"slices"
	"strings"
	"time"

	"github.com/sandpit-project/sandpit/internal/workspace/layer"
	"github.com/sandpit-project/sandpit/internal/workspace/tree"
)

const (
	modules = "node_modules"
	// manifests decide what an install gives.
	manifests = "package.json package-lock.json npm-shrinkwrap.json yarn.lock pnpm-lock.yaml pnpm-workspace.yaml " +
		".npmrc .yarnrc .yarnrc.yml .pnpmfile.cjs .nvmrc .node-version"
	// receipts are what npm, pnpm and the two yarns write as an install ends. Only npm writes nothing after it.
	npmReceipt = ".package-lock.json"
	receipts   = npmReceipt + " .modules.yaml .yarn-integrity .yarn-state.yml"
)

func listed(name, list string) bool { return strings.Contains(" "+list+" ", " "+name+" ") }

func isManifest(name string) bool {
	return listed(path.Base(name), manifests) || listed(path.Ext(name), ".patch .prisma")
}

// isToolCache marks where bundlers and test runners keep results beside the packages. Nothing says when those are
// stale.
func isToolCache(name string) bool {
	return path.Base(path.Dir(name)) == modules &&
		listed(path.Base(name), ".cache .vite .vite-temp .vitest .tmp .astro")
}

// installedAt returns when the install ended that filled a node_modules, its own or that of a workspace around it.
func installedAt(files *layer.Stack, dir string, group []string) int64 {
	for around := path.Dir(dir); ; around = path.Dir(around) {
		for receipt := range strings.FieldsSeq(receipts) {
			e, _ := files.Find(path.Join(around, modules, receipt))
			if e.Kind != tree.File || !slices.Contains(group, path.Dir(e.Path)) {
				continue
			} else if receipt == npmReceipt {
				return e.Mtime
			}
			return e.Mtime + int64(time.Second)
		}
		if around == "." {
			return 0
		}
	}
}

// asInstalled reports whether nothing in a node_modules, and no manifest beside it, was written after its install.
func asInstalled(files *layer.Stack, dir string, group []string, entries []layer.Entry) bool {
	ended := installedAt(files, dir, group)
	beside, err := files.List(path.Dir(dir))
	beside = slices.DeleteFunc(beside, func(e layer.Entry) bool { return !isManifest(e.Path) })
	isLater := func(e layer.Entry) bool { return e.Kind != tree.Dir && e.Mtime > ended }
	return err == nil && ended > 0 && !slices.ContainsFunc(entries, isLater) && !slices.ContainsFunc(beside, isLater)
}
