package recording

import (
	"encoding/base64"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"time"
)

type harPair struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

type harContent struct {
	Size     int    `json:"size"`
	MimeType string `json:"mimeType"`
	Text     string `json:"text"`
	Encoding string `json:"encoding,omitempty"`
	Omitted  string `json:"_omitted,omitempty"`
}

type harMessage struct {
	HTTPVersion string    `json:"httpVersion"`
	Cookies     []harPair `json:"cookies"`
	Headers     []harPair `json:"headers"`
	HeadersSize int       `json:"headersSize"`
	BodySize    int       `json:"bodySize"`
}

type harEntry struct {
	Conversation string    `json:"_conversation,omitempty"`
	Started      time.Time `json:"startedDateTime"`
	Time         int64     `json:"time"`
	Request      struct {
		Method string `json:"method"`
		URL    string `json:"url"`
		harMessage
		QueryString []harPair   `json:"queryString"`
		PostData    *harContent `json:"postData,omitempty"`
	} `json:"request"`
	Response struct {
		Status     int    `json:"status"`
		StatusText string `json:"statusText"`
		harMessage
		Content     *harContent `json:"content"`
		RedirectURL string      `json:"redirectURL"`
		Dropped     bool        `json:"_dropped,omitempty"`
	} `json:"response"`
	Cache   struct{}         `json:"cache"`
	Timings map[string]int64 `json:"timings"`
}

// WriteHAR stores the HTTP exchanges as HAR 1.2, which has no place for the other entries.
func (r *Recording) WriteHAR(out io.Writer) error {
	type harLog struct {
		Version string            `json:"version"`
		Creator map[string]string `json:"creator"`
		Entries []harEntry        `json:"entries"`
	}
	log := harLog{"1.2", map[string]string{"name": "Sandpit", "version": "1"}, []harEntry{}}
	for _, entry := range r.Entries {
		if entry.HTTP != nil {
			log.Entries = append(log.Entries, newHAREntry(entry))
		}
	}
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(map[string]harLog{"log": log})
}

func newHAREntry(entry Entry) harEntry {
	e := entry.HTTP
	h := harEntry{
		Conversation: entry.Conversation, Started: entry.Time, Time: e.Milliseconds,
		Timings: map[string]int64{"send": 0, "wait": e.Milliseconds, "receive": 0},
	}
	h.Request.Method, h.Request.URL, h.Request.QueryString = e.Method, e.URL, []harPair{}
	if address, err := url.Parse(e.URL); err == nil {
		h.Request.QueryString = harPairs(address.Query())
	}
	h.Request.harMessage, h.Request.PostData = harParts(e.Request)
	if h.Request.BodySize == 0 && e.Request.Omitted == "" {
		h.Request.PostData = nil
	}
	h.Response.Status, h.Response.StatusText, h.Response.Dropped = e.Status, http.StatusText(e.Status), e.Dropped
	h.Response.harMessage, h.Response.Content = harParts(e.Response)
	h.Response.RedirectURL = e.Response.Header.Get("Location")
	return h
}

func harParts(p Payload) (harMessage, *harContent) {
	content := &harContent{
		Size: len(p.Text) + len(p.Binary), MimeType: p.Header.Get("Content-Type"), Text: p.Text, Omitted: p.Omitted,
	}
	if p.Binary != nil {
		content.Text, content.Encoding = base64.StdEncoding.EncodeToString(p.Binary), "base64"
	}
	return harMessage{"HTTP/1.1", []harPair{}, harPairs(p.Header), -1, content.Size}, content
}

func harPairs(values map[string][]string) []harPair {
	pairs := []harPair{}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		for _, value := range values[name] {
			pairs = append(pairs, harPair{name, value})
		}
	}
	return pairs
}
