package credential

import (
	"slices"
	"strings"
	"unicode"
)

// Certainty is how well the name of a field, parameter, header or element says that it holds a credential.
type Certainty int

// The certainties.
const (
	Not Certainty = iota
	// Perhaps is for a name such as "token" or "code", which holds one if its value is long and opaque.
	Perhaps
	Surely
)

const (
	// passwordStems count anywhere in a name, as in password_confirmation and txtpassword.
	passwordStems = "password passwd passphrase passcode passwort kennwort contrasena contraseña motdepasse " +
		"wachtwoord пароль 密码"
	// secretEndings count at the end of a name, whose words are joined.
	secretEndings = "secret secretkey accesskey privatekey apikey appkey authkey signingkey encryptionkey masterkey " +
		"licensekey " +
		"subscriptionkey accountkey sessionkey secretstring secretvalue accesstoken refreshtoken idtoken " +
		"sessiontoken authtoken " +
		"apitoken bearertoken bottoken securitytoken privatetoken resettoken csrftoken xsrftoken authenticitytoken " +
		"verificationtoken logintoken usertoken subjecttoken csrfmiddlewaretoken samlresponse samlassertion samlart " +
		"wresult " +
		"clientassertion codeverifier devicecode authcode authorizationcode recoverycode backupcode securitycode " +
		"mfacode " +
		"otpcode totpcode verificationcode securityanswer secretanswer connectionstring amzsignature amzcredential " +
		"googsignature googcredential oauthsignature sessid jsessionid"
	secretWords = "pwd pw pass passw psw pswd pword senha clave pin otp totp cvv cvc csrf xsrf"
	vagueWords  = "token jwt authorization auth cookie credential credentials assertion bearer sessionid"
	// A name with one of these words is about a credential, and doesn't hold it.
	aboutWords = "is has use require requires required min max length policy strength expires expiry expired at url " +
		"uri type " +
		"enabled id name label placeholder count status method changed field error message prompt boarding day season"
	// fillers may follow the word that matters.
	fillers = "confirm confirmation repeat again new old current value hash plain text raw b64 base encoded"
)

// Named judges a name in any spelling: user[password], newPwd2, wsse:Password or X-Api-Key.
func Named(name string) Certainty {
	if len(name) > 100 {
		name = name[len(name)-100:]
	}
	parts := nameWords(name)
	if len(parts) == 0 {
		return Not
	}
	isAbout := func(part string) bool { return oneOf(part, aboutWords) }
	about := isAbout(parts[len(parts)-1]) || oneOf(parts[0], "is has use require requires min max show")
	for stem := range strings.FieldsSeq(passwordStems) {
		if !about && strings.Contains(strings.Join(parts, ""), stem) {
			return Surely
		}
	}
	for len(parts) > 1 && oneOf(parts[len(parts)-1], fillers) && parts[len(parts)-2] != "secret" {
		parts = parts[:len(parts)-1]
	}
	last, joined := parts[len(parts)-1], strings.Join(parts, "")
	for ending := range strings.FieldsSeq(secretEndings) {
		if !about && (strings.HasSuffix(joined, ending) ||
			strings.HasSuffix(joined, ending+"s") && !strings.HasSuffix(ending, "token")) {
			return Surely
		}
	}
	paging := slices.ContainsFunc(parts, func(part string) bool {
		return oneOf(part, "page next continuation sync cursor idempotency")
	})
	switch {
	case oneOf(last, secretWords) && !slices.ContainsFunc(parts, isAbout):
		return Surely
	case !paging && (oneOf(last, vagueWords) || joined == "sessionid"):
		return Perhaps
	}
	return Not
}

// nameWords splits at separators, digits and the humps of camel case.
func nameWords(name string) []string {
	var spaced strings.Builder
	previous := ' '
	for _, r := range name {
		if unicode.IsUpper(r) && unicode.IsLower(previous) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
		previous = r
	}
	return strings.FieldsFunc(spaced.String(), func(r rune) bool { return !unicode.IsLetter(r) })
}
