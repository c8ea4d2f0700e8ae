package gateway

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"
)

func TestASecretCannotBeFetchedInPieces(t *testing.T) {
	page := func(key string) string { return strings.Repeat("<", 100) + key + strings.Repeat(">", 100) }
	r, placeholder := withKey(t, func(w http.ResponseWriter, r *http.Request) {
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader(page(realKey)))
	}, "api.test")
	whole := page(placeholder)
	size := len(whole)
	for asked, want := range map[string]span{
		"0-9": {0, 9}, "95-110": {95, 110}, "111-115": {111, 115}, "116-": {116, int64(size - 1)},
		"-110": {int64(size - 110), int64(size - 1)}, "-999": {0, int64(size - 1)}, "120-999": {120, int64(size - 1)},
	} {
		got := r.send("GET https://api.test/", "", "Range: bytes="+asked)
		if got.err != nil || got.status != 206 || got.body != whole[want.first:want.last+1] ||
			got.header.Get("Content-Range") != fmt.Sprintf("bytes %d-%d/%d", want.first, want.last, size) {
			t.Errorf("%s: got %+v", asked, got)
		}
	}
	r.want(r.send("GET https://api.test/", "", "Range: bytes=100-110,111-140"), 200, whole)
	r.want(r.send("GET https://api.test/", "", fmt.Sprintf("Range: bytes=%d-", size)), 416, "")
}

func TestAPartOtherThanTheOneAskedForCannotSplitASecret(t *testing.T) {
	page := func(key string) string { return strings.Repeat("<", 500) + key + strings.Repeat(">", 500) }
	r, placeholder := withKey(t, func(w http.ResponseWriter, r *http.Request) {
		if other := cmp.Or(r.Header.Get("X-Ms-Range"), r.Header.Get("X-Part")); other != "" {
			r.Header.Set("Range", other)
		}
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader(page(realKey)))
	}, "api.test")
	get := func(headers ...string) reply { return r.send("GET https://api.test/", "", headers...) }
	r.want(get("X-Ms-Range: bytes=495-520"), 206, page(placeholder)[495:521])
	r.want(get("X-Ms-Range: bytes=495-520", "Range: bytes=0-9"), 206, page(placeholder)[495:521])
	for _, headers := range [][]string{
		{"X-Part: bytes=495-520"},
		{"X-Part: bytes=495-510,511-520"},
		{"X-Part: bytes=495-520", "Range: bytes=495-520"},
		{"X-Part: bytes=0-520", "Range: bytes=495-520"},
		{"X-Part: bytes=505-", "Range: bytes=505-"},
		{"X-Part: bytes=505-", "Range: bytes=-9999"},
		{"X-Part: bytes=0-520", "Range: bytes=-20"},
	} {
		r.want(get(headers...), 502, "can't be searched")
	}
	// A server may send less than was asked for, and the end of that may be half a secret.
	got := get("X-Part: bytes=0-520", "Range: bytes=0-")
	if got.status != 206 || got.body == "" || strings.Trim(got.body, "<") != "" ||
		!strings.HasPrefix(got.header.Get("Content-Range"), fmt.Sprintf("bytes 0-%d/", len(got.body)-1)) {
		t.Errorf("got %+v", got)
	}
}

func TestPagesOfRecordsAreNotTakenForBytes(t *testing.T) {
	r, _ := withKey(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Range", "0-1/9")
		w.WriteHeader(http.StatusPartialContent)
		fmt.Fprint(w, "rows ", r.Header.Get("Range"))
	}, "api.test")
	r.want(r.send("GET https://api.test/", "", "Range: 0-1"), 206, "rows 0-1")
}

func TestOddPartsPassOnlyIfTheyCannotSplitASecret(t *testing.T) {
	const page = "<<<<<" + realKey + ">>>>>"
	size := len(page)
	cut, all := fmt.Sprintf("bytes 8-20/%d", size), fmt.Sprintf("bytes 0-%d/%d", size-1, size)
	for _, c := range []struct {
		method, asked      string
		status             int
		contentRange, body string
		want               int
	}{
		{"GET", "Range: bytes=8-20", 200, cut, page[8:21], 502},
		{"POST", "Range: bytes=8-20", 206, "8-20/99", page[8:21], 502},
		{"POST", "Range: bytes=0-0", 206, "bytes 0-499/999", strings.Repeat("<", 500), 206},
		{"PUT", "Range: bytes=0-0", 206, "bytes 0-499/999", strings.Repeat("<", 500), 502},
		{"GET", "Range: bytes=0-", 206, "bytes 0-499/*", strings.Repeat("<", 500), 502},
		{"GET", "Range: bytes=-9", 206, "bytes 0-499/*", strings.Repeat("<", 500), 502},
		{"GET", "Range: bytes=0-9", 206, "bytes 0-499/*", strings.Repeat("<", 500), 206},
		{"GET", "Accept: */*", 206, all, page, 206},
		{"GET", "Range: bytes=8-20", 200, all, page, 200},
		{"HEAD", "Range: bytes=8-20", 206, cut, page[8:21], 206},
		{"PUT", "Accept: */*", 200, cut, "stored", 200},
		{"GET", "Accept: */*", 206, "name a..megabytes; max=2", "rows", 206},
	} {
		t.Run(c.method+" "+c.asked, func(t *testing.T) {
			r, _ := withKey(t, func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Content-Range", c.contentRange)
				w.WriteHeader(c.status)
				fmt.Fprint(w, c.body)
			}, "api.test")
			if got := r.send(c.method+" https://api.test/", "", c.asked); got.err != nil || got.status != c.want || strings.Contains(got.body, page[8:21]) {
				t.Errorf("%+v: got %+v", c, got)
			}
		})
	}
}

func TestAWidenedRangeIsNeitherPackedNorSummed(t *testing.T) {
	arrived := make(chan http.Header, 1)
	r, _ := withKey(t, func(w http.ResponseWriter, r *http.Request) {
		arrived <- r.Header.Clone()
		w.Header().Set("X-Ms-Content-Crc64", "sum")
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader(strings.Repeat("<", 500)))
	}, "api.test")
	for _, asked := range [][]string{{"X-Ms-Range: bytes=0-9"}, {"X-Ms-Range: junk", "Range: bytes=0-9"}} {
		got := r.send("GET https://api.test/", "", append(asked, "Accept-Encoding: gzip", "X-Ms-Range-Get-Content-Crc64: true")...)
		sent := <-arrived
		if len(got.body) != 10 || got.header.Get("X-Ms-Content-Crc64") != "" || sent.Get("Range") == "bytes=0-9" ||
			sent.Get("Accept-Encoding") != "identity" || sent.Get("X-Ms-Range")+sent.Get("X-Ms-Range-Get-Content-Crc64") != "" {
			t.Errorf("%v: sent %v, got %+v", asked, sent, got)
		}
	}
}

// Whatever is asked for and whichever part comes, what is passed on is that part of the whole with its secret redacted.
func FuzzRanges(f *testing.F) {
	const secret = "0123456789"
	whole := strings.Repeat("<", 60) + secret + strings.Repeat(">", 58)
	replacement := func(text string) string { return strings.ReplaceAll(text, secret, strings.Repeat("*", len(secret))) }
	f.Add("bytes=62-64", uint8(52), uint8(74))
	f.Add("bytes=62-64", uint8(62), uint8(64))
	f.Add("bytes=0-", uint8(0), uint8(65))
	f.Add("bytes=-63", uint8(65), uint8(127))
	f.Add("bytes=-63", uint8(0), uint8(127))
	f.Fuzz(func(t *testing.T, asked string, from, to uint8) {
		first, last := int(min(from%128, to%128)), int(max(from%128, to%128))
		r := &http.Request{Method: http.MethodGet, Header: http.Header{"Range": {asked}}}
		reply := response{Response: &http.Response{StatusCode: http.StatusPartialContent, Header: http.Header{}}}
		reply.Header.Set("Content-Range", fmt.Sprintf("bytes %d-%d/128", first, last))
		reply.content = bytes.NewBufferString(replacement(whole[first : last+1]))
		err := reply.narrow(r, part{span{int64(first), int64(last)}, 128}, int64(len(secret)))
		if s, valid := askedSpan(r.Header); err != nil && valid && last-first == 127 {
			t.Fatalf("%v of the whole is refused: %v", s, err)
		}
		if err != nil || reply.StatusCode != http.StatusPartialContent {
			return
		}
		must(fmt.Sscanf(reply.Header.Get("Content-Range"), "bytes %d-%d/128", &first, &last))
		if got := string(must(io.ReadAll(reply.content))); got != replacement(whole)[first:last+1] {
			t.Fatalf("%q gave %q as %v", asked, got, reply.Header)
		}
	})
}
