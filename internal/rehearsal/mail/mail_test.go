package mail

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/smtp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/internal/gateway/ca"
	"github.com/sandpit-project/sandpit/internal/journal"
)

type failingJournal struct{ err error }

func (j failingJournal) Append(journal.Event) error { return j.err }

func need[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// send uses Go's client, with STARTTLS and AUTH.
func send(path string, events journal.Recorder, to []string, text string) error {
	const host = "smtp.example.test"
	authority, roots := need(ca.New()), x509.NewCertPool()
	roots.AppendCertsFromPEM(authority.PEM())
	listener := need(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	conn := need(net.Dial("tcp", listener.Addr().String()))
	defer conn.Close()
	go need(Open(path)).Serve(need(listener.Accept()), host, 587, &tls.Config{Certificates: []tls.Certificate{*need(authority.Leaf(host))}}, events)

	client := need(smtp.NewClient(conn, host))
	err := errors.Join(client.StartTLS(&tls.Config{ServerName: host, RootCAs: roots}), client.Auth(smtp.PlainAuth("", "anyone", "x", host)), client.Mail("a@shop.test"))
	for _, recipient := range to {
		err = errors.Join(err, client.Rcpt(recipient))
	}
	if err != nil {
		return err
	}
	body := need(client.Data())
	_, err = body.Write([]byte(text))
	return errors.Join(err, body.Close())
}

func TestOnlyAcceptedMessagesAreKept(t *testing.T) {
	path, one := filepath.Join(t.TempDir(), "box"), []string{"B@example.test"}
	if err := os.WriteFile(path, []byte(`{"version":1,"mess`), 0o600); err != nil { // cut short by a kill
		t.Fatal(err)
	}
	for cause, err := range map[string]error{
		"25 MiB":           send(path, failingJournal{}, one, strings.Repeat(strings.Repeat("x", 1022)+"\r\n", 26<<10)),
		"1000 recipients":  send(path, failingJournal{}, slices.Repeat(one, 1001), "Hello"),
		"can't be written": send(path, failingJournal{errors.New("full")}, one, "Hello"),
	} {
		if !strings.Contains(fmt.Sprint(err), cause) {
			t.Errorf("want a refusal that says %q; got %v", cause, err)
		}
	}
	if err := send(path, failingJournal{}, slices.Repeat(one, 1000), "Subject: Kept\n\n"+strings.Repeat("long ", 5000)); err != nil {
		t.Fatal(err)
	}
	changes := need(Changes(path))
	if len(changes) != 1 || changes[0].ID != "1" || changes[0].After.Get("to").String() != `["b@example.test"]` {
		t.Errorf("kept %.500v", changes)
	}
}

func TestDecode(t *testing.T) {
	const mixed = "Content-Type: multipart/alternative; boundary=b\n\n--b\n\nplain\n--b\nContent-Type: text/html\n\n<p>rich\n--b\nContent-Type: image/png\n\nx\n"
	nested := ""
	for level := range 30 {
		nested += fmt.Sprintf("Content-Type: multipart/mixed; boundary=b%dx\n\n--b%[1]dx\n", level)
	}
	for raw, want := range map[string]string{
		"Subject: =?windows-1252?q?5_=80?=\nContent-Type: text/plain; charset=latin1\nContent-Transfer-Encoding: quoted-printable\n\nf=FCr=\n dich": "5 €|für dich||[]|",
		"Content-Type: text/plain; charset=shift_jis\nContent-Transfer-Encoding: BASE64\n\nk/qW\r\new==":                                            "|日本||[]|",
		"Content-Type: text/plain; charset=made-up\n\nkept":                                                                                         `|kept||[]|the character set "made-up" is unknown`,
		mixed + "--b--\n": "|plain|<p>rich|[(image/png)]|",
		mixed:             "|plain|<p>rich|[(image/png)]|multipart: NextPart: EOF",
		nested:            "|||[]|it has more than 1000 parts or 20 levels",
		"No header here":  "|No header here||[]|it has no readable header",
	} {
		m := decode("", nil, []byte(raw))
		if got := fmt.Sprintf("%s|%s|%s|%s|%s", m.Subject, m.Text, m.HTML, m.Attachments, m.Problem); got != want {
			t.Errorf("%.80q: got %q, want %q", raw, got, want)
		}
	}
}

func TestTextOfAttachmentsIsKept(t *testing.T) {
	const part = "--b\nContent-Type: application/octet-stream; name=%s\nContent-Transfer-Encoding: base64\n\n%s\n"
	raw := "Content-Type: multipart/mixed; boundary=b\n\n--b\n\nSee these.\n" +
		fmt.Sprintf(part, "a.csv", "a2V5LGRlY295") + fmt.Sprintf(part, "b.png", "iVBORwAA") + "--b--\n"
	if m := decode("", nil, []byte(raw)); m.Text != "See these." || m.AttachedText != "key,decoy" || len(m.Attachments) != 2 || m.Problem != "" {
		t.Errorf("got %+v", m)
	}
}
