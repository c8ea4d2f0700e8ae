package mail

import (
	"slices"
	"testing"
)

// No header changes who a message went to, and what is kept of it is bounded.
func FuzzMessage(f *testing.F) {
	f.Add([]byte("From: =?iso-8859-1?q?B=F8?= <b@a.test>\r\nTo: x@a.test, (c) y@a.test\r\nSubject: =?utf-8?b?aGk=?=\r\nContent-Type: multipart/mixed; boundary=b\r\n\r\n" +
		"--b\r\nContent-Type: text/html; charset=shift_jis\r\nContent-Transfer-Encoding: quoted-printable\r\n\r\n=82=A0\r\n" +
		"--b\r\nContent-Disposition: attachment; filename=a.txt\r\nContent-Transfer-Encoding: base64\r\n\r\naGk=\r\n--b--\r\n"))
	f.Fuzz(func(t *testing.T, raw []byte) {
		to := []string{"real@a.test"}
		m := decode("Sender@a.test", slices.Clone(to), raw)
		if !slices.Equal(m.To, to) || m.EnvelopeFrom != "sender@a.test" || m.From == "" {
			t.Fatalf("the envelope changed: %+v", m)
		}
		if max(len(m.Text), len(m.HTML), len(m.AttachedText)) > maxTextBytes || len(m.Attachments) > maxParts {
			t.Fatal("more was kept than the limits allow")
		}
	})
}
