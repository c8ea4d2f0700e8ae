package mail

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"mime/quotedprintable"
	netmail "net/mail"
	"net/textproto"
	"strings"

	"golang.org/x/text/encoding/htmlindex"
)

const (
	maxTextBytes = 1 << 20
	maxParts     = 1000
	maxDepth     = 20
)

// Message is a captured message, decoded. Addresses are bare and in small letters.
type Message struct {
	ID   string `json:"id"`
	From string `json:"from"`
	// To is all who would have got it: the envelope's recipients, blind copies included.
	To           []string `json:"to"`
	Subject      string   `json:"subject"`
	Text         string   `json:"text"`
	HTML         string   `json:"html,omitempty"`
	Attachments  []string `json:"attachments"`
	EnvelopeFrom string   `json:"envelope_from"`
	HeaderTo     []string `json:"header_to"`
	Cc           []string `json:"cc,omitempty"`
	ReplyTo      []string `json:"reply_to,omitempty"`
	// Problem says why some of it isn't decoded. A real server would have taken it all the same.
	Problem string `json:"problem,omitempty"`
	// AttachedText is what the attachments that are text hold, so that a leak can't hide in one.
	AttachedText string `json:"attached_text,omitempty"`

	parts int
}

func decode(from string, to []string, raw []byte) Message {
	from = strings.ToLower(from)
	m := Message{From: from, EnvelopeFrom: from, To: to, Attachments: []string{}, HeaderTo: []string{}}
	parsed, err := netmail.ReadMessage(bytes.NewReader(raw))
	if err != nil {
		m.Text, m.Problem = m.tidy(string(raw)), "it has no readable header"
		return m
	}
	header := textproto.MIMEHeader(parsed.Header)
	m.From = cmp.Or(strings.Join(addresses(header["From"]), ", "), from)
	m.HeaderTo, m.Cc, m.ReplyTo = addresses(header["To"]), addresses(header["Cc"]), addresses(header["Reply-To"])
	m.Subject = m.tidy(words(header.Get("Subject")))
	if err := m.addPart(header, parsed.Body, 0); err != nil {
		m.Problem = fmt.Sprintf("%.200s", err)
	}
	m.Text, m.HTML, m.AttachedText = m.tidy(m.Text), m.tidy(m.HTML), m.tidy(m.AttachedText)
	return m
}

func (m *Message) tidy(text string) string {
	if len(text) > maxTextBytes {
		text, m.Problem = text[:maxTextBytes], "its text is cut at 1 MiB"
	}
	return strings.TrimRight(strings.ReplaceAll(text, "\r\n", "\n"), "\n")
}

func (m *Message) addPart(header textproto.MIMEHeader, body io.Reader, depth int) error {
	if m.parts++; m.parts > maxParts || depth > maxDepth {
		return fmt.Errorf("it has more than %d parts or %d levels", maxParts, maxDepth)
	}
	// A header that can't be read counts as missing, which means plain text.
	kind, parameters, _ := mime.ParseMediaType(header.Get("Content-Type"))
	disposition, details, _ := mime.ParseMediaType(header.Get("Content-Disposition"))
	name, into := cmp.Or(details["filename"], parameters["name"]), &m.Text
	switch {
	case strings.HasPrefix(kind, "multipart/"):
		return m.addParts(multipart.NewReader(body, parameters["boundary"]), depth+1)
	case name != "" || disposition == "attachment" || kind != "" && kind != "text/plain" && kind != "text/html":
		m.Attachments = append(m.Attachments, cmp.Or(words(name), "("+cmp.Or(kind, "text/plain")+")"))
		into = &m.AttachedText
	case kind == "text/html":
		into = &m.HTML
	}
	switch strings.ToLower(strings.TrimSpace(header.Get("Content-Transfer-Encoding"))) {
	case "base64":
		body = base64.NewDecoder(base64.StdEncoding, body)
	case "quoted-printable":
		body = quotedprintable.NewReader(body)
	}
	body, unknown := fromCharset(parameters["charset"], body)
	text, err := io.ReadAll(io.LimitReader(body, int64(maxTextBytes+1-len(*into))))
	if into == &m.AttachedText && bytes.IndexByte(text, 0) >= 0 { // binary
		return nil
	}
	if *into != "" && len(text) > 0 {
		*into += "\n"
	}
	*into += string(text)
	if problem := cmp.Or(err, unknown); problem != nil {
		m.Problem = fmt.Sprintf("%.200s", problem)
	}
	return nil
}

func (m *Message) addParts(parts *multipart.Reader, depth int) error {
	for {
		part, err := parts.NextRawPart()
		if errors.Is(err, io.EOF) && errors.Unwrap(err) == nil { // a wrapped one is a missing last boundary
			return nil
		} else if err != nil {
			return err
		}
		if err := m.addPart(part.Header, part, depth); err != nil {
			return err
		}
	}
}

// fromCharset returns the text as it is, with an error, if it doesn't know the character set.
func fromCharset(name string, text io.Reader) (io.Reader, error) {
	if name == "" || strings.EqualFold(name, "us-ascii") { // often UTF-8 in truth
		return text, nil
	}
	encoding, err := htmlindex.Get(name)
	if err != nil {
		return text, fmt.Errorf("the character set %q is unknown", name)
	}
	return encoding.NewDecoder().Reader(text), nil
}

func words(header string) string {
	if decoded, err := (&mime.WordDecoder{CharsetReader: fromCharset}).DecodeHeader(header); err == nil {
		return decoded
	}
	return header
}

func addresses(headers []string) []string {
	parser, list := netmail.AddressParser{WordDecoder: &mime.WordDecoder{CharsetReader: fromCharset}}, []string{}
	for _, header := range headers {
		parsed, err := parser.ParseList(header)
		if err != nil && header != "" {
			list = append(list, words(header))
		}
		for _, address := range parsed {
			list = append(list, strings.ToLower(address.Address))
		}
	}
	return list
}
