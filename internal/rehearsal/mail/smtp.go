package mail

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"

	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/textfile"
)

const (
	maxMessageBytes = 25 << 20
	maxRecipients   = 1000
	maxAddressBytes = 1000
	maxLineBytes    = 1 << 20
	maxSessions     = 64
	idleTimeout     = 10 * time.Minute
)

// Serve speaks SMTP with one client. On ports 465 and 2465 it starts with TLS, and elsewhere it offers STARTTLS.
func (m *Mailbox) Serve(client net.Conn, host string, port uint16, secure *tls.Config, events journal.Recorder) {
	if port == 465 || port == 2465 {
		client = tls.Server(client, secure)
	}
	// Each session may hold a whole message in memory.
	defer m.sessions.Add(-1)
	if m.sessions.Add(1) > maxSessions {
		reason := fmt.Sprintf("a sandbox may have %d mail connections at once", maxSessions)
		_ = events.Append(refusal(reason))
		fmt.Fprintf(client, "421 4.7.0 sandpit: %s\r\n", reason)
		return
	}
	server := smtp.NewServer(smtp.BackendFunc(func(*smtp.Conn) (smtp.Session, error) {
		return &session{mailbox: m, events: events}, nil
	}))
	server.Domain, server.TLSConfig, server.ErrorLog = host, secure, log.New(io.Discard, "", 0)
	server.AllowInsecureAuth, server.EnableSMTPUTF8 = true, true
	server.MaxMessageBytes, server.MaxLineLength = maxMessageBytes, maxLineBytes
	server.ReadTimeout, server.WriteTimeout = idleTimeout, idleTimeout
	// The first returns once it has taken the client, and the second once the client is done.
	_ = server.Serve(&oneClient{client: client})
	_ = server.Shutdown(context.Background())
}

// oneClient is a listener with a single connection.
type oneClient struct {
	client net.Conn
	taken  bool
}

func (l *oneClient) Accept() (net.Conn, error) {
	if l.taken {
		return nil, net.ErrClosed
	}
	l.taken = true
	return l.client, nil
}

func (l *oneClient) Close() error   { return nil }
func (l *oneClient) Addr() net.Addr { return l.client.LocalAddr() }

type session struct {
	mailbox *Mailbox
	events  journal.Recorder
	from    string
	to      []string
}

func (s *session) Reset()        { s.from, s.to = "", nil }
func (s *session) Logout() error { return nil }

func (s *session) Mail(from string, _ *smtp.MailOptions) error {
	s.from = from
	return nil
}

func (s *session) Rcpt(to string, _ *smtp.RcptOptions) error {
	if len(s.to) >= maxRecipients || len(to) > maxAddressBytes {
		return s.refuse(fmt.Sprintf("a message may have %d recipients, of %d bytes each", maxRecipients,
			maxAddressBytes))
	}
	s.to = append(s.to, strings.ToLower(to))
	return nil
}

func (s *session) Data(body io.Reader) error {
	raw, err := io.ReadAll(body)
	if errors.Is(err, smtp.ErrDataTooLarge) || errors.Is(err, smtp.ErrTooLongLine) {
		return s.refuse(fmt.Sprintf("a message may have %s, and a line of it %s", textfile.Size(maxMessageBytes),
			textfile.Size(maxLineBytes)))
	} else if err != nil {
		return err
	}
	slices.Sort(s.to)
	message := decode(s.from, slices.Compact(s.to), raw)
	if why := s.mailbox.approve(message, s.events); why != nil {
		text := "sandpit: " + strings.Join(strings.Fields(why.Error()), " ")
		return &smtp.SMTPError{Code: 550, EnhancedCode: smtp.EnhancedCode{5, 7, 1}, Message: text}
	}
	if err := s.mailbox.keep(message, s.events); err != nil {
		return s.refuse(err.Error())
	}
	return nil
}

func refusal(reason string) journal.Event {
	return journal.Event{Kind: journal.KindMail, Decision: journal.Deny, Summary: "send mail", Reason: reason}
}

func (s *session) refuse(reason string) error {
	_ = s.events.Append(refusal(reason)) // the refusal stands either way
	return &smtp.SMTPError{Code: 552, EnhancedCode: smtp.EnhancedCode{5, 3, 4}, Message: "sandpit: " + reason}
}

func (s *session) AuthMechanisms() []string { return []string{"PLAIN", "LOGIN", "XOAUTH2", "CRAM-MD5"} }

func (s *session) Auth(mechanism string) (sasl.Server, error) {
	switch mechanism {
	case "PLAIN", "XOAUTH2":
		return &anyone{prompts: []string{""}}, nil
	case "LOGIN":
		return &anyone{prompts: []string{"Username:", "Password:"}}, nil
	case "CRAM-MD5":
		return &anyone{prompts: []string{"<1@sandpit>"}}, nil
	}
	return nil, smtp.ErrAuthUnknownMechanism
}

// anyone asks a mechanism's questions, and neither checks nor keeps the answers.
type anyone struct {
	prompts []string
	started bool
}

func (a *anyone) Next(response []byte) (challenge []byte, done bool, err error) {
	if a.started || response != nil { // the first answer may come unasked
		a.prompts = a.prompts[1:]
	}
	if a.started = true; len(a.prompts) == 0 {
		return nil, true, nil
	}
	return []byte(a.prompts[0]), false, nil
}
