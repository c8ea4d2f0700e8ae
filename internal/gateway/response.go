package gateway

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/sandpit-project/sandpit/internal/journal"
)

// ResponseDetail says what came of the request that has this Method and URL.
type ResponseDetail struct {
	Method string `json:"method"`
	URL    string `json:"url"`
	Status int    `json:"status"`
}

// IsSafeMethod reports whether HTTP takes a method for a read.
func IsSafeMethod(method string) bool {
	return method == http.MethodGet || method == http.MethodHead || method == http.MethodOptions
}

// recordResponse journals a status, unless it only says that a read went well.
func (f *forwarder) recordResponse(r *http.Request, status int) {
	sent := exchangeOf(r).detail
	if IsSafeMethod(sent.Method) && status < http.StatusBadRequest {
		return
	}
	_ = f.log.Append(journal.WithDetail(journal.Event{ // the request has gone, whatever becomes of this
		Kind: journal.KindResponse, Host: f.to.host, Port: int(f.to.port), Summary: sent.Method + " " + sent.URL,
		Reason: strings.TrimSpace(fmt.Sprintf("answered %d %s", status, http.StatusText(status))),
	}, ResponseDetail{sent.Method, sent.URL, status}))
}
