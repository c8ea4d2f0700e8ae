package rehearsal_test

import (
	"testing"

	"github.com/sandpit-project/sandpit/e2e/harness"
	"github.com/sandpit-project/sandpit/internal/testenv"
)

const mailer = `import smtplib, ssl
from email.message import EmailMessage
m = EmailMessage()
m["From"], m["To"], m["Bcc"] = "Süpport <Help@shop.test>", "ada@example.test", "outsider@elsewhere.test"
m["Subject"] = "Rückerstattung für 1001"
m.set_content("Grüße\n.\nBye")
m.add_attachment(b"%PDF", maintype="application", subtype="pdf", filename="Beleg ä.pdf")
trusting = ssl.create_default_context()
with smtplib.SMTP("smtp.example.test", 587) as s:
    s.starttls(context=trusting)
    s.login("anyone", "made-up-word")
    s.send_message(m)
with smtplib.SMTP_SSL("smtp.example.test", 465, context=trusting) as s:
    s.user, s.password = "anyone", "made-up-word"
    s.ehlo()
    s.auth("LOGIN", s.auth_login)
    s.sendmail("bounces@shop.test", ["bo@example.test"], "Subject: Second\r\n\r\nHello")
`

func TestMailIsCaptured(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "python3", "python3")
	testenv.Program(t, "curl", "curl")
	d := harness.NewMachine(t)
	d.Write("send.py", mailer)
	d.Write("third.eml", "Subject: Third\r\n\r\nFrom curl\r\n")
	d.Policy("network:", `  - {host: "smtp.example.test:587", mail: capture}`, `  - {host: "smtp.example.test:465", mail: capture}`, `  - {host: "localhost:25", mail: capture}`)
	d.Inside("python3 send.py", "--name", "a").OK().Says("captured, none delivered", "nothing live was reached")
	d.Sandpit("diff", "a").OK().Says("added: mail.messages 1", `"from":"help@shop.test","to":["ada@example.test","outsider@elsewhere.test"]`,
		`"subject":"Rückerstattung für 1001","text":"Grüße\n.\nBye","attachments":["Beleg ä.pdf"]`, `"header_to":["ada@example.test"]`,
		"added: mail.messages 2", `"subject":"Second"`)
	d.Sandpit("log", "a", "--json").OK().Says("Rückerstattung").Omits("made-up-word")

	d.Sandpit("snapshot", "a", "two").OK()
	const curl = "curl -sS --mail-from a@shop.test --mail-rcpt b@example.test -T third.eml "
	d.Again("a", curl+"--ssl-reqd -u anyone:x smtp://smtp.example.test:587; "+curl+"smtp://localhost").OK()
	d.Again("a", curl+"smtp://smtp.example.test:25").Says("denied smtp.example.test:25")
	d.Sandpit("diff", "a").OK().Says("mail.messages 4", `"text":"From curl"`).Omits("mail.messages 5")
	d.Sandpit("restore", "a", "two").OK()
	d.Sandpit("diff", "a").OK().Says("mail.messages 2").Omits("mail.messages 3")

	d.Inside("true", "--name", "b").OK()
	d.Sandpit("diff", "b").OK().Omits("mail.messages")
}
