package web

import (
	"io"
	"mime"
	"net/http"
	"net/url"
	"strings"

	"github.com/sandpit-project/sandpit/internal/report/page"
	"github.com/sandpit-project/sandpit/internal/server/refusal"
	"github.com/sandpit-project/sandpit/internal/server/team"
)

// request is one for a page, and who made it.
type request struct {
	*http.Request
	site *Site
	// caller and csrf are empty on a public page.
	caller team.Caller
	csrf   string
	// section is the part of the navigation that the page belongs to.
	section section
	// source is the address at which the page can be drawn again, if there is one.
	source string
}

// field is a form's text, as it was meant: trimmed, and with plain line breaks.
func (v *request) field(name string) string {
	return strings.TrimSpace(strings.ReplaceAll(strings.ToValidUTF8(v.PostFormValue(name), "\uFFFD"), "\r\n", "\n"))
}

// address joins the parts of a path, of which any may be another's text.
func address(parts ...string) string {
	var path strings.Builder
	for _, part := range parts {
		path.WriteString("/" + url.PathEscape(part))
	}
	return path.String()
}

// reply is what a page answers with: a view, a fragment, a redirect or a download.
type reply interface {
	send(w http.ResponseWriter, v *request)
}

// fragment is a part of a page, for an element made by loadLater or keepFresh.
type fragment struct{ page.Markup }

func (f fragment) send(w http.ResponseWriter, _ *request) { sendHTML(w, http.StatusOK, f.Markup) }

func sendHTML(w http.ResponseWriter, status int, markup page.Markup) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, markup.String()) // the visitor has left
}

// redirect ends a POST. The next page shows its notice, once.
type redirect struct {
	to, notice string
	// remarks go below the notice, and make it a warning.
	remarks []string
	cookie  *http.Cookie
}

func (r redirect) send(w http.ResponseWriter, v *request) {
	if r.notice != "" && v.csrf != "" {
		v.site.notices.Store(v.csrf, r)
	}
	if r.cookie != nil {
		http.SetCookie(w, r.cookie)
	}
	http.Redirect(w, v.Request, ownPath(r.to), http.StatusSeeOther)
}

// download is a file to save.
type download struct {
	name, mediaType string
	content         []byte
}

func (d download) send(w http.ResponseWriter, _ *request) {
	w.Header().Set("Content-Type", d.mediaType)
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": d.name}))
	_, _ = w.Write(d.content) // the visitor has left
}

// errNotFound reads the same for what doesn't exist and for what is another team's.
var errNotFound error = &refusal.Error{Kind: refusal.NotFound, Message: "there is nothing at this address"}
