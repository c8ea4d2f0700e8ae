package web

import (
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"net/http"
	"path"
	"sync"

	"github.com/sandpit-project/sandpit/internal/report/page"
)

//go:embed assets
var assetFiles embed.FS

// asset is a file that pages link to.
type asset struct {
	content   []byte
	mediaType string
}

// assets returns the files by name. Their one version is in their addresses, so that browsers may keep them
// and the scripts can import each other.
var assets = sync.OnceValues(func() (map[string]asset, string) {
	mediaTypes := map[string]string{
		".css": "text/css; charset=utf-8", ".js": "text/javascript; charset=utf-8", ".svg": "image/svg+xml",
	}
	all, sum := map[string]asset{}, sha256.New()
	entries, _ := assetFiles.ReadDir("assets") // embedded, so it can't fail
	for _, entry := range entries {
		content, _ := assetFiles.ReadFile("assets/" + entry.Name())
		if entry.Name() == "site.css" {
			content = append([]byte(page.Style), content...)
		}
		sum.Write(content)
		all[entry.Name()] = asset{content, mediaTypes[path.Ext(entry.Name())]}
	}
	return all, hex.EncodeToString(sum.Sum(nil)[:6])
})

func assetAddress(name string) string {
	_, version := assets()
	return address("assets", version, name)
}

func assetLink(name string) page.Markup {
	switch path.Ext(name) {
	case ".js":
		return page.Tag("script").With("type", "module").With("src", assetAddress(name)).Of()
	case ".css":
		return page.Tag("link").With("rel", "stylesheet").With("href", assetAddress(name)).Start()
	}
	return page.Tag("link").With("rel", "icon").With("href", assetAddress(name)).Start()
}

func (*Site) asset(v *request) (reply, error) {
	all, _ := assets()
	if found, ok := all[v.PathValue("name")]; ok {
		return found, nil
	}
	return nil, errNotFound
}

func (a asset) send(w http.ResponseWriter, v *request) {
	if _, version := assets(); v.PathValue("version") == version {
		w.Header().Set("Cache-Control", "max-age=31536000, immutable")
	}
	w.Header().Set("Content-Type", a.mediaType)
	_, _ = w.Write(a.content) // the visitor has left
}
