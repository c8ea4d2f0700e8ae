package porthint

import (
	"strings"
	"testing"
	"testing/fstest"
)

func TestThePortIsFoundAsPeopleWriteIt(t *testing.T) {
	for line, want := range map[string]uint16{
		"curl https://db.test:8443/x":                       8443,
		"curl http://DB.test:8080":                          8080,
		"curl https://db.test/v1/8080":                      443,
		"curl https://other-db.test:1 https://db.test.io:2": 0,
		"nc db.test 9000":                                   9000,
		"nc db.test 99999":                                  0,
		"python -c connect(('db.test', 7000))":              7000,
		"psql -h db.test":                                   5432,
		"/usr/bin/psql -h db.test -p 6543":                  6543,
		"psql -h other-db.test":                             0,
		"ssh git@db.test git-upload-pack":                   22,
		"ssh -p 2222 db.test":                               2222,
		"URL=postgresql+psycopg2://ada:pw@db.test/shop":     5432,
		"URL=odd://db.test/shop":                            0,
		"PORT=3000 DB_HOST=db.test DB_PORT=5433":            5433,
		"PORT=3000 DB_HOST=db.test":                         0,
		"bash -c cat</dev/tcp/db.test/25":                   25,
		"ping db.test":                                      0,
	} {
		if got := InWords(strings.Fields(line), "db.test"); got != want {
			t.Errorf("%s: got %d, want %d", line, got, want)
		}
	}
}

func TestArgumentsOfTheNewestProcessComeFirst(t *testing.T) {
	proc := fstest.MapFS{
		"9/cmdline":  {Data: []byte("sh\x00-c\x00nc db.test 1; nc db.test 2\x00")},
		"10/cmdline": {Data: []byte("nc\x00db.test\x002\x00")},
		"11/environ": {Data: []byte("URL=db.test:3\x00")},
	}
	if got := Find(proc, "db.test"); got != 2 {
		t.Errorf("got %d", got)
	}
}

func FuzzInWords(f *testing.F) {
	f.Add("psql -h db.test -p 1")
	f.Fuzz(func(t *testing.T, line string) {
		if port := InWords(strings.Split(line, " "), "db.test"); port != 0 && !strings.Contains(strings.ToLower(line), "db.test") {
			t.Errorf("%q gave %d", line, port)
		}
	})
}
