package screen

import "github.com/sandpit-project/sandpit/internal/mask/words"

// The small words that rules lean on, folded.
//
//nolint:misspell // they are in many languages
var (
	isFunctionWord = words.NewSet(`a an the this that these those my your his her its our their i you he she it we they
		me him us them am is are was were be been do does did done have has had will would can could may might must
		shall should and or but if so as at by for from in into of on to with not no yes all any some each both who what
		when where why how which there here then than too also just now again still very please ok
		der die das den dem ein eine und ich sie le la les un une et je de du el los las y yo il lo di e em um uma het
		een en ben bir ve och jag att и в не на я`)
	isDeterminer = words.NewSet(`a an the this these those my your his her its our their each every any some no per
		der die das den dem des ein eine einen einem einer mein meine meinen ihr ihre ihren ihrer unser unsere im am zum
		zur vom`)
	isObject = words.NewSet(`i you he she it we they me him us them the this that these those a an my your his her its
		our their all as be there everything everyone of not to for`)
	isDigitWord = words.NewSet(`zero oh one two three four five six seven eight nine double`)
	isClitic    = words.NewSet(`s t d m ll ve re em`)
	isTimeWord  = words.NewSet(`in of since until till by last next this early late mid from through before after
		during on`)
	isDirection  = words.NewSet(`in to from at near via of visit visited nach aus en`)
	isCompanion  = words.NewSet(`with ask asked tell told cc from for by to its im am is call met contact that and`)
	isPersonVerb = words.NewSet(`said says asked asks told wrote writes called calls rang phoned emailed replied lives
		lived thinks thought wants wanted who confirmed mentioned reported complained agreed signed spoke paid sent came
		went left`)
	isSpeech = words.NewSet(
		`said says asked asks told wrote writes rang phoned emailed replied thinks wants spoke`)
	isBeforeVerb   = words.NewSet(`i we you they please pls can could will would should must not t ll`)
	isHousehold    = words.NewSet(`family families household residence brothers sisters twins familie`)
	isDwelling     = words.NewSet(`flat apt apartment unit suite`)
	isCompassPoint = words.NewSet(`north south east west n s e w ne nw se sw`)
	// isRole is for the words that say who someone is without naming them.
	isRole = words.NewSet(`customer client caller agent user guest patient tenant driver manager colleague neighbour
		neighbor nurse doctor technician engineer courier boss wife husband partner son daughter brother sister mum mom
		dad mother father friend bot system assistant support everyone someone nobody somebody team`)
	// isControl is for the words before the name of a button or a page.
	isControl = words.NewSet(`click clicked tap tapped press pressed select selected choose open under`)
	// isOpener is for the words that start sentences far more often than they name anyone.
	isOpener = words.NewSet(`ask tell help come just even good best kind nice great more love long well let look see
		call per set`)
	isIntroduction = words.NewSet(`named surname heisse heiße appelle llamo llama chamo chama chiamo chiama heisst heißt
		 heet heter nazywam зовут
		monsieur madame senor senora senhor senhora signor signora signore meneer mevrouw pan pani pania`)
	isGreeting = words.NewSet(`dear hi hello hey hiya thanks regards sincerely cheers attn hallo liebe lieber bonjour
		salut hola ciao ola hej merhaba chao привет`)
	isAudience = words.NewSet(`team all everyone everybody customer client support there folks guys friend friends world
		again colleague colleagues user member valued agent assistant`)

	// isJargon is for what is missing from the dictionaries, or passes there for a name.
	isJargon = words.NewSet(`graphql oauth webhook webhooks rel jsonrpc mcp
		www com org net io co gov edu html htm php aspx jpg jpeg png gif svg css js csv xml utf max
		min pls plz thx lol btw fyi asap tbh imo omg ur im ive dont cant wont didnt doesnt isnt wasnt thats whats gonna
		wanna yeah yep nope attn exp git ip cust ops acct amt qty sku iban ssn dob cvv atm sms vat gst iso visa
		mastercard paypal iata ids workaround proactive whatsapp linkedin facebook instagram twitter github youtube
		tiktok gmail google microsoft windows android iphone chrome firefox safari linux timeout
		 nbsp amp quot apos lt gt charset urlencoded sandpit redacted vcard vcalendar vevent`)
	// isShapeWord is for the words of a geometry that is written out.
	isShapeWord = words.NewSet(`point linestring polygon multipoint multilinestring multipolygon srid`)

	// isCodeWord is for the words that programs use as values everywhere, so that a single row shows them harmless.
	isCodeWord = words.NewSet(`active inactive enabled disabled open opened closed new old used pending processing
		processed complete completed done failed failure success succeeded successful error ok cancelled canceled
		approved rejected declined denied accepted paid unpaid refunded shipped delivered returned draft published
		archived deleted expired available unavailable scheduled delayed confirmed unconfirmed verified unverified
		blocked suspended queued running stopped sent received read unread resolved solved waiting ready placed sold
		valid invalid on off yes no none all any other default custom auto manual low medium high normal urgent critical
		minor major small large basic standard regular premium plus pro free trial bronze silver gold platinum diamond
		economy business first enterprise starter monthly yearly annual weekly daily public private internal external
		admin user guest member owner viewer editor system assistant customer agent tool function text image audio video
		file object array string number integer boolean list card cash credit debit transfer online offline web mobile
		desktop email phone sms chat home work asc desc get post put patch delete info warn warning debug male female
		red green blue black white yellow orange purple pink grey gray brown north south east west stop fine feature
		point polygon total subtotal sum`)

	isSecretCue = words.NewSet(`password passwords passcode passphrase pwd pw pass pin otp username login handle
		codeword answer passwort kennwort benutzername passe contrasena clave usuario senha wachtwoord haslo losenord
		пароль sifre sifrem sandi khau`)
	isLinker = words.NewSet(`is was s be to ist lautet est es e la to ar adalah`)
	isFiller = words.NewSet(`now still just currently actually simply set`)
	// isState is for what people say of a password, rather than as one.
	isState = words.NewSet(`wrong incorrect invalid correct right weak strong short long old new different same secure
		safe case lost forgotten broken stolen reset fine good bad valid empty blank ready due optional mandatory
		necessary about something anything nothing one log sign get access continue proceed make keep see use open
		unlock verify confirm always never only sent set falsch nicht abgelaufen incorrecta incorrecto`)

	isOrderCue = words.NewSet(`order orders invoice invoices ticket booking reservation flight confirmation sku item
		product po rma receipt transaction issue bug pr build bestellung bestellnummer rechnung rechnungsnummer commande
		facture pedido factura ordine fattura bestelling заказ`)
	isOrderFiller = words.NewSet(`number no nr num id ids code ref reference is was s numero`)
	isNumberCue   = words.NewSet(`pin cvv cvc otp passcode zip zipcode postcode plz ext extension apt apartment suite
		flat unit box badge locker account acct plate ssn password member membership policy`)
	isUnit = words.NewSet(`usd eur gbp jpy cny inr vnd chf aud cad brl sek pln rub dollars dollar euros euro pounds yen
		cents dong km kg mg ml cm mm kb mb gb tb ms bytes miles meters metres feet points units items rows records
		tokens seconds steps users people times words kwh am pm st nd rd th h m s k x p g px em pt fps hz khz mhz ghz
		min sec hr hrs lb lbs oz ft d v w`)
)
