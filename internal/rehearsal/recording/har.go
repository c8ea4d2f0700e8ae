package recording

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/model/wire"
)

func (r *Recording) readHAR(file document) error {
	entries := file.Get("log").Get("entries")
	if entries.Kind() != jsonvalue.Array {
		return errors.New("the HAR has no list at log.entries")
	}
	failed := 0
	for i, item := range entries.Items() {
		scheme, _, _ := strings.Cut(item.Get("request").Get("url").Text(), ":")
		if scheme == "data" || scheme == "blob" || scheme == "about" || strings.HasSuffix(scheme, "-extension") {
			continue // never left the browser
		}
		if status, ok := embedded(item.Get("response").Get("status")).Int(); ok && status <= 0 {
			failed++
			continue
		}
		exchange, err := harExchange(item)
		if err != nil {
			return fmt.Errorf("log.entries[%d]: %w", i, err)
		}
		conversation, started := item.Get("_conversation").Text(), harTime(item.Get("startedDateTime").Text())
		r.Entries = append(r.Entries, Entry{Conversation: conversation, Time: started, HTTP: exchange})
	}
	r.gap(failed, "request", "that got no reply, left out")
	return nil
}

// harTime returns zero for what it can't read, and then the file's order holds.
func harTime(text string) time.Time {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05Z0700"} {
		if t, err := time.Parse(layout, strings.Replace(text, " ", "T", 1)); err == nil {
			return t
		}
	}
	return time.Time{}
}

func harExchange(item jsonvalue.Value) (*Exchange, error) {
	request, response := item.Get("request"), item.Get("response")
	status, _ := embedded(response.Get("status")).Int()
	elapsed, _ := embedded(item.Get("time")).Float()
	e := &Exchange{
		Method: request.Get("method").Text(), URL: request.Get("url").Text(),
		Status: int(status), Milliseconds: max(0, int64(elapsed)), Dropped: response.Get("_dropped").Bool(),
	}
	var err error
	if e.Request, err = harPayload(request.Get("headers"), request.Get("postData")); err != nil {
		return nil, fmt.Errorf("request.postData: %w", err)
	}
	content := response.Get("content")
	if e.Response, err = harPayload(response.Get("headers"), content); err != nil {
		return nil, fmt.Errorf("response.content: %w", err)
	}
	size, sized := content.Get("size").Int()
	if e.Status == http.StatusOK && e.Method != http.MethodHead && !content.Has("text") && (size > 0 || !sized) {
		e.Response.Omitted = "the HAR doesn't include it"
	}
	return e, e.settle()
}

func harPayload(headers, content jsonvalue.Value) (Payload, error) {
	p := Payload{Header: http.Header{}, Omitted: content.Get("_omitted").Text()}
	for _, header := range headers.Items() {
		p.Header.Add(header.Get("name").Text(), header.Get("value").Text())
	}
	body := []byte(content.Get("text").Text())
	if strings.EqualFold(cmp.Or(content.Get("encoding").Text(), content.Get("_encoding").Text()), "base64") {
		var err error
		if body, err = base64.StdEncoding.DecodeString(string(body)); err != nil {
			return p, fmt.Errorf("the text is not the base64 that it claims to be: %w", err)
		}
		// HAR asks for decoded bodies, but some tools store what was on the wire.
		decoded, err := wire.ReadBody(bytes.NewReader(body), p.Header.Get("Content-Encoding"), MaxBodySize)
		if err == nil {
			body = decoded
		}
	}
	mediaType := content.Get("mimeType").Text()
	if len(body) == 0 && content.Get("params").Len() > 0 {
		form := url.Values{}
		for _, param := range content.Get("params").Items() {
			form.Add(param.Get("name").Text(), param.Get("value").Text())
		}
		body = []byte(form.Encode())
		p.Header.Set("Content-Type", formType)
	}
	if len(body) > 0 && mediaType != "" && p.Header.Get("Content-Type") == "" {
		p.Header.Set("Content-Type", mediaType)
	}
	p.SetBody(body)
	return p, nil
}

const formType = "application/x-www-form-urlencoded"
