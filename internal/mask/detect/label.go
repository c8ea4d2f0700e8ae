package detect

import (
	"strings"
	"sync"
	"unicode"

	"github.com/sandpit-project/sandpit/internal/mask/words"
)

// Hints that a label gives where it doesn't settle the kind.
const (
	MaybeName Kind = "name?" // a name, but perhaps a product's
	Person    Kind = "person?"
	FreeText  Kind = "text"
)

// labels maps the end of a label, folded and without separators, to what it holds.
//
//nolint:misspell // the labels are in many languages
var labels = sync.OnceValue(func() map[string]Kind {
	all := map[string]Kind{}
	for kind, list := range map[Kind]string{
		Name: `firstname lastname fullname givenname familyname middlename maidenname surname forename nickname
			fname lname legalname preferredname cardholder accountholder nameoncard nextofkin vorname nachname
			familienname prenom nomdefamille apellido apellidos cognome sobrenome voornaam achternaam imie nazwisko
			fornamn efternamn hoten hovaten hodem tenkhachhang tennhanvien nguoinhan имя фамилия отчество фио 姓名 氏名 名前 姓
			이름 성명 adsoyad adisoyadi soyad soyadi namalengkap прізвище піб ονοματεπώνυμο επώνυμο นามสกุล उपनाम 联系人 收件人
			フリガナ`,
		MaybeName: `name names displayname nom nombre nome naam ten ho first last 名 nama όνομα اسم نام שם ชื่อ नाम`,
		Username:  `username login screenname nick benutzername tendangnhap`,
		Email:     `email emails mail emailaddress courriel correo почта 邮箱 メール 이메일`,
		Phone: `phone phones telephone tel mobile cell cellphone fax msisdn whatsapp telefon telefono telefone telefoon
			telefonnummer handy celular dienthoai sdt didong телефон 电话 手机 電話 電話番号 전화번호
			movil portable cellulare telepon τηλέφωνο هاتف جوال تلفن טלפון โทร फोन फ़ोन मोबाइल 手機 携帯 연락처 휴대폰`,
		Address: `address addr street addressline streetname strasse straße anschrift adresse adres direccion endereco
			indirizzo rue calle diachi адрес 地址 住所 주소 住址 alamat thuongtru noio διεύθυνση العنوان آدرس כתובת ที่อยู่
			पता`,
		Postcode: `zip zipcode postcode postalcode plz postleitzahl codepostal codigopostal cep`,
		BirthDate: `dob birthdate birthday dateofbirth born bornon birth birthyear yearofbirth geburtsdatum geburtstag
			naissance nacimiento nascimento nascita geboortedatum ngaysinh namsinh рождения 生日 出生日期 生年月日 생년월일 birthmonth
			sinhnhat urodzenia dogumtarihi tanggallahir γέννησης الميلاد לידה วันเกิด जन्मतिथि`,
		Card: `cardnumber cardno cardnum creditcard debitcard ccnumber ccnum kreditkarte sothe`,
		IBAN: `iban`,
		NationalID: `ssn socialsecurity nationalid nationalinsurance nino passport taxid driverlicense driverslicense
			drivinglicence licensenumber licencenumber idcard cccd cmnd cancuoc hochieu masothue cpf dni nif bsn pesel
			aadhaar personnummer паспорт 身份证 снилс инн 护照 주민등록번호 マイナンバー الهوية บัตรประชาชน आधार`,
		IP: `ip ipaddress ipaddr ipv remoteaddr forwardedfor`,
		Secret: `password passwd pwd passphrase passwordhash secret secretkey apikey accesskey privatekey token
			authorization cookie cookies sessionid credential credentials cvv cvc passwort motdepasse contrasena matkhau
			пароль 密码`,
		Coordinate: `latitude longitude lat lng lon`,
		ID:         `accountnumber accountno bankaccount sotaikhoan licenseplate imei macaddress mrn medicalrecord`,
		FreeText: `note notes comment comments message description body content text bio remark remarks summary subject
			feedback review reason transcript prompt task thought memo ghichu noidung bemerkung notiz kommentar
			commentaire 备注 備考`,
		Person: `user customer client employee staff person people passenger patient member contact author owner
			recipient sender guest student teacher doctor driver manager buyer seller holder beneficiary payee payer
			applicant candidate assignee spouse mother father parent guardian child billing shipping profile createdby
			updatedby kunde khachhang nhanvien`,
	} {
		for word := range strings.FieldsSeq(list) {
			all[words.Fold(word)] = kind
		}
	}
	return all
})

// Label says what a column, key or heading of this name holds: a personal kind, a hint, or "".
// The last words decide, so billing_address is an address and address_type is not.
func Label(name string) Kind {
	parts := labelWords(name)
	if len(parts) == 1 && among(parts[0], "pass pw") { // but not boarding_pass
		return Secret
	}
	for len(parts) > 0 {
		for first := max(0, len(parts)-4); first < len(parts); first++ {
			ending := strings.Join(parts[first:], "")
			kind, ok := labels()[ending]
			if singular := labels()[strings.TrimSuffix(ending, "s")]; !ok && singular == Person {
				kind, ok = Person, true
			}
			if ok {
				return qualify(kind, ending, parts[:first])
			}
		}
		if !among(parts[len(parts)-1], "number no nr num value home work primary secondary old new raw hash line "+
			"one two") {
			break
		}
		parts = parts[:len(parts)-1]
	}
	return ""
}

// qualify lets the words before a label's ending change its meaning.
func qualify(kind Kind, ending string, before []string) Kind {
	if len(before) == 0 {
		return kind
	}
	last := before[len(before)-1]
	switch {
	case among(before[0], "is has use allow send show"),
		ending == "token" && among(last, "page next continuation sync"):
		return ""
	case kind == MaybeName && labels()[last] == Person && ending == "name":
		return Name
	case kind == MaybeName && ending != "name":
		return ""
	}
	return kind
}

// labelWords splits at separators, digits and camel humps, and drops a remark in brackets.
func labelWords(name string) []string {
	if head, _, found := strings.Cut(name, "("); found && head != "" {
		name = head
	}
	var spaced strings.Builder
	previous := ' '
	for _, r := range name {
		if unicode.IsUpper(r) && unicode.IsLower(previous) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(r)
		previous = r
	}
	return strings.FieldsFunc(words.Fold(spaced.String()), func(r rune) bool { return !words.IsLetter(r) })
}

// labelled finds the value in `dob=1990-04-05`, `"phone": "555 0100"` or `Password: x`, given
// the offset of the sign.
func labelled(text string, sign int) (Span, bool) {
	key := strings.TrimRight(text[max(0, sign-32):sign], `"'* `)
	key = key[strings.LastIndexFunc(key, func(r rune) bool {
		return !words.IsLetter(r) &&
			!strings.ContainsRune("_- 0123456789", r)
	})+1:]
	if key == "" || at(text, sign+1) == '/' || at(text, sign+1) == '=' ||
		isDigit(key[len(key)-1]) && isDigit(at(text, sign+1)) {
		return Span{}, false
	}
	kind := Label(key)
	if !kind.Personal() && kind != MaybeName {
		return Span{}, false
	}
	start := skip(text, sign+1, func(c byte) bool { return c == ' ' || c == '*' })
	stops := "\r\n,;|<(\"&\t"
	quoted := at(text, start) == '"' || at(text, start) == '\''
	switch {
	case quoted:
		stops, start = text[start:start+1]+"\n", start+1
	case kind == Secret || kind == Username:
		start += schemeLength(text[start:])
		stops += " '"
	}
	end := skip(text[:min(len(text), start+4096)], start, func(c byte) bool { return strings.IndexByte(stops, c) < 0 })
	value := strings.TrimRight(text[start:end], ". ")
	exact := quoted || text[sign] == '='
	if kind == MaybeName && LooksLikeName(value) {
		kind = Name
	}
	if !exact && kind != Secret && kind != Username {
		value = leadingValue(kind, value)
	}
	return Span{start, start + len(value), kind}, kind.Personal() && fits(kind, value, exact)
}

// tagged finds the value in <firstName>Mia</firstName>, given the offset of the first >.
func tagged(text string, sign int) (Span, bool) {
	before := text[max(0, sign-40):sign]
	opening := strings.LastIndexByte(before, '<')
	value, _, closed := strings.Cut(text[sign+1:min(len(text), sign+200)], "</")
	if opening < 0 || !closed || strings.Contains(value, "<") || strings.HasPrefix(before[opening+1:], "/") {
		return Span{}, false
	}
	tag, _, _ := strings.Cut(before[opening+1:], " ")
	kind := Label(tag)
	if kind == MaybeName && LooksLikeName(value) {
		kind = Name
	}
	return Span{sign + 1, sign + 1 + len(value), kind}, kind.Personal() && fits(kind, value, true)
}

// leadingValue cuts off the sentence that goes on after a value.
func leadingValue(kind Kind, text string) string {
	end := 0
	for word := range strings.SplitSeq(text, " ") {
		plain := words.Of(word).Is(words.English) &&
			!words.Of(word).Is(words.Given|words.Family|words.Street|words.Particle)
		if plain || strings.HasSuffix(word, ":") {
			break
		}
		end += len(word) + 1
		if strings.HasSuffix(word, ".") && len(word) > 4 && kind != Address {
			break
		}
	}
	return strings.TrimRight(text[:min(end, len(text))], ". ")
}

// fits reports whether a labelled value could be of the kind, rather than a remark or program code.
func fits(kind Kind, value string, exact bool) bool {
	if Blank(value) || kind != Secret && (len(value) > 100 || strings.ContainsAny(value, "{}[]$=")) {
		return false
	}
	digits := countDigits(value)
	switch kind {
	case Name:
		return digits == 0 && len(value) > 1
	case Username:
		return len(value) > 2 && !words.Of(words.Fold(value)).Is(words.English)
	case Secret:
		return len(value) >= 3 && (exact || !words.Of(words.Fold(value)).Is(words.English)) &&
			!strings.ContainsAny(value[:1], "{$<[")
	case Address:
		return digits > 0 && strings.Contains(value, " ")
	case BirthDate:
		return digits >= 4
	case Postcode:
		return digits >= 2 && len(value) <= 10
	case Phone, Card, NationalID, ID:
		return digits >= 6 && digits*2 >= len(value)
	}
	return false // the other kinds are known by their shape, or not at all
}

// Blank reports whether a value only says that there is none.
func Blank(value string) bool {
	value = strings.TrimSpace(value)
	return value == "" || len(value) <= 9 && isBlankWord(strings.ToLower(value))
}

func isBlankWord(word string) bool {
	switch word {
	case "null", "nil", "none", "n/a", "#n/a", "-", "--", "?", "unknown", "undefined", "true", "false", `\n`:
		return true
	}
	return false
}

func countDigits(text string) (n int) {
	for i := range len(text) {
		if isDigit(text[i]) {
			n++
		}
	}
	return n
}
