package gateway

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

func pageWith(key string) string { return strings.Repeat("<", 500) + key + strings.Repeat(">", 20) }

// servingParts answers ranges of a page that holds the key, and lets alter change each part's reply.
func servingParts(alter func(*httptest.ResponseRecorder)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		reply := httptest.NewRecorder()
		if http.ServeContent(reply, r, "", time.Time{}, strings.NewReader(pageWith(realKey))); reply.Code == 206 {
			alter(reply)
		}
		w.Header()["Content-Range"] = reply.Header()["Content-Range"]
		w.WriteHeader(reply.Code)
		if r.URL.Path == "/streamed" {
			w.(http.Flusher).Flush()
		}
		must(reply.Body.WriteTo(w))
	}
}

func showsKey(text string) bool {
	return strings.Contains(text, "sk-m") || strings.Contains(text, "cdef>")
}

func TestABodyShorterThanItsRangeShowsNoneOfASecret(t *testing.T) {
	for _, missing := range []int{21, 30, 40, 47} {
		t.Run(fmt.Sprint(missing), func(t *testing.T) {
			r, _ := withKey(t, servingParts(func(reply *httptest.ResponseRecorder) {
				reply.Body.Truncate(reply.Body.Len() - missing)
			}), "api.test")
			for _, path := range []string{"/", "/streamed"} {
				for _, asked := range []string{"0-", "490-510", "-60"} {
					got := r.send("GET https://api.test"+path, "", "Range: bytes="+asked)
					if showsKey(got.body) || got.err == nil && got.status != 502 {
						t.Errorf("%s %s: got %+v", path, asked, got)
					}
				}
			}
		})
	}
}

func TestAPartThatIsNotMarkedIsFetchedWhole(t *testing.T) {
	r, placeholder := withKey(t, servingParts(func(reply *httptest.ResponseRecorder) {
		reply.Code = 200
		reply.Header().Del("Content-Range")
	}), "api.test")
	for end := 430; end < 470; end += 3 {
		for _, path := range []string{"/", "/streamed"} {
			r.want(r.send("GET https://api.test"+path, "", fmt.Sprintf("Range: bytes=100-%d", end)), 200, pageWith(placeholder))
		}
	}
	r.want(r.send("POST https://api.test/", "{}", "Range: bytes=100-445"), 502, "can't be searched")
}

func TestAReplyThatStartsOrEndsWithinASecretHidesThatPiece(t *testing.T) {
	r, _ := withKey(t, func(w http.ResponseWriter, r *http.Request) {
		var from, to int
		must(fmt.Sscanf(r.URL.RawQuery, "%d-%d", &from, &to))
		fmt.Fprint(w, pageWith(realKey)[from:to])
	}, "api.test")
	for _, cut := range [][2]int{{0, 508}, {0, 513}, {490, 530}, {501, 551}, {514, 540}} {
		got := r.send(fmt.Sprintf("GET https://api.test/?%d-%d", cut[0], cut[1]), "")
		if len(got.body) != cut[1]-cut[0] || strings.Contains(got.body, "made") || strings.Contains(got.body, "01234") {
			t.Errorf("%v: got %+v", cut, got)
		}
	}
}

func TestAPostMayAskForARange(t *testing.T) {
	r, placeholder := withKey(t, servingParts(func(*httptest.ResponseRecorder) {}), "api.test")
	for _, cut := range [][2]int{{0, 9}, {495, 510}, {511, 550}} {
		got := r.send("POST https://api.test/", "{}", fmt.Sprintf("Range: bytes=%d-%d", cut[0], cut[1]))
		if got.status != 206 || got.body != pageWith(placeholder)[cut[0]:cut[1]+1] {
			t.Errorf("%v: got %+v", cut, got)
		}
	}
}

func TestTheEndOfAFileOfNoStatedSizeCanBeFetched(t *testing.T) {
	r, placeholder := withKey(t, servingParts(func(reply *httptest.ResponseRecorder) {
		span, _, _ := strings.Cut(reply.Header().Get("Content-Range"), "/")
		reply.Header().Set("Content-Range", span+"/*")
	}), "api.test")
	whole := pageWith(placeholder)
	for asked, want := range map[string][2]int{
		"0-": {0, 550}, "510-": {510, 550}, "-30": {521, 550}, "-999": {0, 550}, "505-999": {505, 550}, "505-515": {505, 515},
	} {
		got := r.send("GET https://api.test/", "", "Range: bytes="+asked)
		if got.err != nil || got.status != 206 || got.body != whole[want[0]:want[1]+1] ||
			got.header.Get("Content-Range") != fmt.Sprintf("bytes %d-%d/*", want[0], want[1]) {
			t.Errorf("%s: got %+v", asked, got)
		}
	}
	r.want(r.send("GET https://api.test/", "", "Range: bytes=551-"), 416, "")
}
