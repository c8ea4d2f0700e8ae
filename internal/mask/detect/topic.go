package detect

import (
	"slices"
	"strings"
	"sync"

	"github.com/sandpit-project/sandpit/internal/credential"
	"github.com/sandpit-project/sandpit/internal/mask/words"
)

// Topic is what a heading is about, where Label knows no personal kind for it.
type Topic uint8

// The topics. Those up to Birthday mark a field as sensitive, and the others suggest why it may be harmless.
const (
	NoTopic    Topic = iota
	Private          // health, beliefs, the answer to a security question, part of an address
	Identifier       // of a device, a vehicle, an account or a document
	Position         // on a map
	Birthday
	Amount
	Event    // when something happened
	RowID    // of a known kind of record
	Pointer  // the id of something unknown
	Category // one of a few values
	Town
	Thing   // the name of a product or the like
	Writing // text or a URL
)

// Sensitive reports whether the topic rules out keeping a field.
func (t Topic) Sensitive() bool { return NoTopic < t && t <= Birthday }

// A heading is private if it has one of these words anywhere, or two neighbours that make one.
//
//nolint:misspell // the headings are in many languages
const privateWords = `diagnosis diagnoses diagnose dx icd disease illness ailment disorder symptom allergy allergies
	allergen medication medicine meds rx prescription treatment therapy disability impairment medical health clinical
	blood bloodtype hiv pregnancy pregnant vaccination vaccine mental psychiatric comorbidity surgery labresult
	testresult chiefcomplaint religion religious faith denomination ethnicity ethnic race racial caste tribe sexual
	sexuality genderidentity political politics tradeunion criminal conviction offence offense immigration asylum
	biometric fingerprint faceprint dna genetic genotype maiden initials
	securityanswer securityquestion secretanswer secretquestion challengeanswer recoveryanswer passwordhint memorable
	recoverycode backupcode recoveryphrase seedphrase mnemonic pin otp totp passcode salt signature doorcode gatecode
	accesscode verificationcode resetcode shipto billto soldto deliverto housenumber houseno apartment apt
	diagnostico diagnostic diagnosi krankheit maladie enfermedad doenca allergie alergia konfession religione chandoan
	hausnummer диагноз 诊断 診断 病名 宗教 진단`

// The end of a heading decides its other topics.
//
//nolint:misspell // the headings are in many languages
var endings = sync.OnceValue(func() map[string]Topic {
	all := map[string]Topic{}
	for topic, list := range map[Topic]string{
		Identifier: `mac macaddr bssid ssid imei imsi meid iccid udid idfa idfv gaid aaid serial serialnumber serialno
			vin plate platenumber numberplate registration routing routingnumber aba sortcode bsb acct acctno acctnum
			acctnumber policynumber policyno nhs nhsnumber medicare medicaid tin itin ein sin vat vatnumber taxnumber
			wallet license licence frequentflyer loyaltynumber insurancenumber idnumber documentnumber kennzeichen
			kontonummer badge badgeno badgenumber lastfour`,
		Position: `coordinates coordinate coords coord geo gps latlng latlon latlong lonlat geolocation geopoint`,
		Birthday: `bday bdate bdt dateborn yob`,
		Amount: `amount amt total subtotal sum price cost fee tax discount balance revenue profit budget salary wage
			income credit debit refund paid due charge spend spent limit rate ratio percent percentage pct score rating
			points weight height width length depth size bytes duration elapsed latency ms milliseconds seconds minutes
			hours days count quantity qty stock seats miles distance volume views tokens cents usd eur gbp vnd jpy min
			max avg average mean offset index embedding vector logprob probability confidence timing temperature
			population gross net sales betrag preis summe menge montant prix importe precio cantidad valor preco prezzo
			importo bedrag prijs kwota cena sotien gia tongtien thanhtien soluong dongia сумма цена количество 金额 价格 数量
			金額 価格 금액`,
		Event: `at on date dates time datetime timestamp ts day month year since until created updated modified deleted
			expires expiry expiration start end started ended hired joined due deadline est utc nano unix epoch period
			datum eintritt fecha ngay дата 日期 时间 日付`,
		Category: `direction
			status state type kind category class tier level stage phase role currency country nationality
			language locale lang timezone tz region province gender sex method mode source channel priority severity
			color colour unit units format version cabin membership department dept team group segment operation action
			event object scope tag tags use platform os browser carrier airline airport origin destination provider
			outcome marital salutation jobtitle land pays pais paese estado statut typ tipo kategorie categoria
			trangthai loai gioitinh статус тип 状态 类型 性别`,
		Town: `city town village suburb county district municipality locality stadt ort ville ciudad cidade citta ` +
			`thanhpho город 城市`,
		Thing: `product item sku upc ean isbn gtin model brand plan variant article album track song book film movie
			course dish menu service feature package genre playlist mediatype catalog catalogue inventory goods part
			tool function produkt artikel produit producto produto prodotto sanpham hanghoa mathang товар 商品 产品 製品 상품`,
		Writing: `q search keyword
			title headline caption label query question answer error result output input response reply detail
			details instruction instructions explanation expression url uri href link path referer referrer log line
			html`,
	} {
		for word := range strings.FieldsSeq(list) {
			all[words.Fold(word)] = max(all[words.Fold(word)], topic)
		}
	}
	return all
})

var (
	isPrivate = words.NewSet(privateWords)
	// The id of one of these follows a person about.
	isTracked = words.NewSet(`device hardware machine advertising advertiser ad idfa session visitor cookie browser
		install installation tax national government gov voter insurance insurer policy license licence passport social
		citizen resident personal apple google facebook telegram skype discord twitter paypal wechat wallet vehicle
		sim reset verification activation recovery invite invitation`)
	isRecord = words.NewSet(`order invoice ticket booking reservation flight transaction txn payment shipment po
		purchase line row record receipt quote rma issue confirmation request call trace span message event parent
		account conversation bestellung rechnung commande pedido donhang`)
	isIDWord     = words.NewSet(`id ids uuid guid pk fk`)
	isNumberWord = words.NewSet(`number no nr num ref reference code key stt`)
	isNameWord   = words.NewSet(`name names title label ten nom nombre nome naam bezeichnung название 名称`)
)

func singular(word string) string {
	if stem, ok := strings.CutSuffix(word, "ies"); ok {
		return stem + "y"
	}
	return strings.TrimSuffix(word, "s")
}

// About says what a heading is about. owner is the heading above it, or the name of its table.
func About(heading, owner string) Topic {
	parts := labelWords(heading)
	if len(parts) == 0 {
		if heading == "#" {
			return RowID
		}
		return NoTopic
	}
	last, before := parts[len(parts)-1], parts[:len(parts)-1]
	topic := endingTopic(parts)
	switch {
	case topic != Event && !isIDWord(last) && last != "count" && last != "score" && mentionsPrivate(parts):
		return Private
	case last == "line" && strings.ContainsAny(heading, "123") && len(parts) == 1:
		return Private
	case credential.Named(heading) == credential.Surely, topic == Identifier,
		last == "last" && strings.HasSuffix(heading, "4"):
		return Identifier
	case isIDWord(last) || isNumberWord(last):
		return idTopic(before, last)
	case isNameWord(last) || isNameWord(parts[0]):
		if len(before) == 0 {
			before = labelWords(owner)
		} else if !isNameWord(last) {
			before = parts[1:]
		}
		if of := endingTopic(before); of == Thing || of == Category && len(parts) > 1 || of == Town {
			return of
		} else if of == Category && !isRecord(before[len(before)-1]) {
			return Category
		}
	case topic == NoTopic && (isRecord(singular(last)) && singular(last) != "account" && singular(last) != "call" ||
		labels()[singular(last)] == Person):
		return Pointer
	case len(parts) > 1 && (last == "from" || last == "to") &&
		(parts[0] == "valid" || parts[0] == "effective" || parts[0] == "date"):
		return Event
	case topic == NoTopic && len(parts) > 1 && parts[0] == "data": // a date, in Italian, Polish and Portuguese
		return Event
	case topic == NoTopic && len(parts) > 1:
		if first := endingTopic(parts[:1]); first == Amount || first == Event && len(parts[0]) > 3 {
			return first
		}
	}
	return topic
}

// AbbreviatesBirth reports whether a heading has the start of a word for birth, as "Geb.-Datum" and b_date do.
func AbbreviatesBirth(heading string) bool {
	return slices.ContainsFunc(labelWords(heading), isBirthStem)
}

var isBirthStem = words.NewSet(`b bd bday birth brth born dob dn ddn geb gebdat gebdatum geburt geburtsjahr jahrgang ur
	urodz nac nacim nasc naiss ne nee nato fodd dogum lahir sinh рожд др`)

func mentionsPrivate(parts []string) bool {
	for i, part := range parts {
		if isPrivate(part) || isPrivate(singular(part)) || i > 0 && isPrivate(parts[i-1]+singular(part)) {
			return true
		}
	}
	return false
}

func endingTopic(parts []string) Topic {
	for first := max(0, len(parts)-3); first < len(parts); first++ {
		ending := strings.Join(parts[first:], "")
		if topic := endings()[ending]; topic != NoTopic {
			return topic
		} else if topic = endings()[singular(ending)]; topic != NoTopic {
			return topic
		}
	}
	return NoTopic
}

// idTopic judges a heading that ends in a word such as id or number.
func idTopic(before []string, last string) Topic {
	if len(before) == 0 {
		if isIDWord(last) {
			return RowID
		}
		return NoTopic
	}
	owner, of := singular(before[len(before)-1]), endingTopic(before)
	switch {
	case slices.ContainsFunc(before, isTracked), of == Identifier, owner == "account" && !isIDWord(last):
		return Identifier
	case isRecord(owner), of == Thing, isIDWord(last) && labels()[owner] == Person:
		return RowID
	case last == "code" && (of == Category || owner == "error"):
		return Category
	case isIDWord(last) || labels()[owner] == Person:
		return Pointer
	}
	return NoTopic
}
