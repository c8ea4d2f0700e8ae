package screen

import (
	"strings"

	"github.com/sandpit-project/sandpit/internal/mask/detect"
	"github.com/sandpit-project/sandpit/internal/mask/words"
)

// labelled judges the value in "Diagnosis: asthma", `answer="blue"` or "total=125990" by its label.
func (p *passage) labelled(i int) {
	gap := p.tokens[i].gap
	sign := strings.TrimLeft(gap, `"'*] `)
	if i == 0 || sign == "" || sign[0] != ':' && sign[0] != '=' || strings.Contains(gap, "/") ||
		p.at(i-1).digits && sign[0] == ':' && len(sign) == 1 {
		return
	}
	first := i - 1
	for first > max(0, i-4) && len(p.at(first).gap) <= 1 && strings.Trim(p.at(first).gap, " _-") == "" {
		first--
	}
	if strings.Contains(gap, "\n") {
		p.block(first, i)
		return
	}
	stops := "\r\n;|<"
	switch quote := sign[len(sign)-1:]; {
	case quote == `"` || quote == "'":
		stops = quote + "\n"
	case sign == "=":
		if stops += "&"; !strings.HasSuffix(p.at(first).gap, "&") &&
			!strings.HasPrefix(p.text[p.upTo(p.tokens[i].start, stops):], "&") {
			stops += ","
		}
	}
	end := p.upTo(p.tokens[i].start, stops)
	if sentence := strings.Index(p.text[p.tokens[i].start:end], ". "); sentence > 3 {
		end = p.tokens[i].start + sentence
	}
	if request := strings.Index(p.text[p.tokens[i].start:end], " HTTP/"); request >= 0 {
		end = p.tokens[i].start + request
	}
	last := i - 1
	for p.at(last+1).size > 0 && p.at(last+1).start < end {
		if next := p.after(last + 1); last >= i && (strings.HasPrefix(next, ": ") || strings.HasPrefix(next, "=")) {
			break // the next label on the line
		}
		last++
	}
	if label := p.at(i - 1); p.judge(p.text[p.tokens[first].start:label.end], i, last) && p.ordinary(label) &&
		!label.class.Is(words.Given) {
		p.keep(i-1, i-1)
	}
}

// block judges the lines that are indented under a label, as YAML's long values and lists are. The label
// is tokens first to i-1. Lines with labels of their own are left to those.
func (p *passage) block(first, i int) {
	label := p.text[p.tokens[first].start:p.tokens[i-1].end]
	if !detect.Label(label).Personal() && !detect.About(label, "").Sensitive() {
		return
	}
	indent := func(at int) int {
		line := p.text[strings.LastIndexByte(p.text[max(0, at-200):at], '\n')+1+max(0, at-200) : at]
		return len(line) - len(strings.TrimLeft(line, " \t-"))
	}
	for outer, lines := indent(p.tokens[first].start), 0; i < len(p.tokens) && lines < 100 &&
		(lines == 0 && !strings.Contains(p.tokens[i].gap, "\n\n") || indent(p.tokens[i].start) > outer); lines++ {
		end := p.upTo(p.tokens[i].start, "\n")
		last := p.lastBefore(i, end)
		if !strings.Contains(p.text[p.tokens[i].start:end]+" ", ": ") &&
			!strings.Contains(p.text[p.tokens[i].start:end], ":\r") &&
			(indent(p.tokens[i].start) > outer || !IsSentence(p.text[p.tokens[i].start:end])) {
			p.judge(label, i, last)
		}
		i = last + 1
	}
}

// judge decides tokens first to last as far as their label does. It reports whether the label is known.
func (p *passage) judge(label string, first, last int) bool {
	if last < first {
		return false
	}
	value := p.text[p.tokens[first].start:p.tokens[last].end]
	kind, topic := detect.Label(label), detect.About(label, "")
	p.values = append(p.values, [2]int{first, last})
	switch {
	case detect.Blank(value) || last == first && isFlagWord(p.tokens[first].folded) ||
		strings.Contains(value, "REDACTED"):
	case kind == detect.BirthDate && p.tokens[first].size == 8, topic == detect.Birthday && p.tokens[first].digits:
		p.hideOpen(first, last, detect.BirthDate)
	case kind == detect.Secret:
		if isScheme(p.tokens[first].folded) {
			first++
		}
		p.hideAll(first, last)
	case kind == detect.Name, kind == detect.Username, kind == detect.Address, topic == detect.Private:
		p.hideAll(first, last)
	case kind.Personal() || topic.Sensitive():
		for i := first; i <= last; i++ {
			if end := p.codeEnd(i); p.digitCount(i, end) > 0 && p.tokens[i].fate == open &&
				!strings.ContainsFunc(p.tokens[i].gap, isCurrency) {
				p.hideAll(i, p.runEnd(min(last, max(end, p.dateLast(i)))))
			}
		}
	case kind == detect.Person || kind == detect.MaybeName && topic != detect.Thing:
		t := &p.tokens[first]
		titled := isTitled(p.tokens[first:last+1]) && !isFunctionWord(t.folded) && !t.shouted
		login := last == p.codeEnd(first) && t.isWord() && !isCodeWord(t.folded) &&
			(t.borne() && (!isFunctionWord(t.folded) || t.givenName()) || strings.Contains(t.gap, "=") &&
				kind == detect.Person && !p.mixed(first, last))
		if last-first < 3 && (titled || login) && !strings.ContainsAny(p.after(last), ".!?") {
			p.hideAll(first, last)
		}
	case topic == detect.RowID && last == p.codeEnd(first) && IsPlainID(value),
		topic == detect.Amount && last <= first+1 && p.tokens[first].digits:
		p.keep(first, last)
	case topic == detect.Event:
		p.keep(first, max(p.dateLast(first), p.epochLast(first)))
	default:
		return topic != detect.NoTopic && topic != detect.Pointer || kind != ""
	}
	return true
}

var (
	isFlagWord = words.NewSet("yes no true false none null")
	isScheme   = words.NewSet("bearer basic token")
)

func (p *passage) dateLast(i int) int {
	last, _ := p.dateEnd(i)
	return last
}

func (p *passage) epochLast(i int) int {
	if t := p.at(i); t.digits && t.size >= 10 && t.folded[0] == '1' && t.size%3 == 1 {
		return i
	}
	return -1
}

// hideOpen is hide, unless something has taken the tokens already.
func (p *passage) hideOpen(first, last int, kind detect.Kind) {
	if p.tokens[first].fate == open {
		p.hide(first, last, kind)
	}
}

// announced hides what follows "my password is" and its like, however ordinary.
func (p *passage) announced(i int) {
	cue := &p.tokens[i]
	if !isSecretCue(cue.folded) || cue.folded == "answer" && p.at(i-1).folded != "security" &&
		p.at(i-1).folded != "secret" ||
		cue.folded == "pass" && p.at(i-1).folded != "my" {
		return
	}
	link := i + 1
	if next := p.at(link).folded; next == "for" || next == "on" || next == "here" ||
		next == "to" && isDeterminer(p.at(link+1).folded) {
		for link < i+7 && p.at(link).folded != "is" && p.at(link).folded != "was" && len(p.at(link+1).gap) == 1 {
			link++
		}
	}
	quoted := func(i int) bool {
		return strings.ContainsAny(p.at(i).gap, "\"“«`") || strings.HasSuffix(p.at(i).gap, " '")
	}
	first := link
	if isLinker(p.at(link).folded) && len(p.at(link).gap) <= 1 {
		for first++; isFiller(p.at(first).folded) || p.at(first).folded == "to" && p.at(first-1).folded == "set"; {
			first++
		}
	} else if !quoted(link) {
		return
	}
	t := p.at(first)
	if t.size == 0 || strings.ContainsAny(t.gap, ".,?\n") {
		return
	}
	last := p.lastBefore(first, p.upTo(t.start, " \t\r\n"))
	plain := last == first && t.isWord()
	switch {
	case quoted(first):
		last = p.lastBefore(first, p.upTo(t.start, "\"”»`'\n"))
	case plain && p.describes(first), p.contracted(first):
		return
	case plain:
		for last < first+5 && p.at(last+1).gap == " " && !isFunctionWord(p.at(last+1).folded) {
			last++
		}
	}
	if p.tokens[first].fate != hidden || last > first {
		p.hide(first, last, detect.Secret)
	}
}

// describes reports whether a word says something about a password, as "wrong" and "expired" do.
func (p *passage) describes(i int) bool {
	t, next := p.at(i), p.at(i+1)
	if isFunctionWord(t.folded) {
		return true
	}
	phrase := next.gap == " " && next.isWord() && !isFunctionWord(next.folded) && p.at(i+2).gap == " " &&
		!isFunctionWord(p.at(i+2).folded)
	inflected := p.ordinary(t) && (strings.HasSuffix(t.folded, "ed") || strings.HasSuffix(t.folded, "ing"))
	return (isState(t.folded) || inflected) && !phrase
}

var (
	isSocialSite = words.NewSet(`twitter x facebook fb instagram github gitlab tiktok medium behance dribbble pinterest
		telegram t threads venmo paypal cash calendly linktr soundcloud twitch vk snapchat about keybase youtube wa`)
	isLoginCue   = words.NewSet(`user username login handle player nick gamertag member`)
	isPeoplePath = words.NewSet(`in u user users profile profiles people person member members author authors home ` +
		`staff customer customers`)
)

// profile hides a handle: @name, ~name, or the part of a URL or a path that says whose page it is.
func (p *passage) profile(i int) {
	t, before := &p.tokens[i], p.at(i-1)
	site := t.gap == "/" && before.gap == "." && isSocialSite(p.at(i-2).folded)
	handle := strings.HasSuffix(t.gap, "@") && (len(t.gap) > 1 || i == 0) || strings.HasSuffix(t.gap, "/~")
	path := (t.gap == "/" || t.gap == `\`) && isPeoplePath(before.folded) &&
		(strings.HasSuffix(before.gap, "/") || before.gap == `:\`)
	login := isLoginCue(before.folded) && t.gap == " " && t.isWord() && strings.HasPrefix(p.after(i), "_")
	if !site && !handle && !path && !login {
		return
	}
	last := p.lastBefore(i, p.upTo(t.start, "/\\?#& \t\r\n\"'<>),:;"))
	everyday := last == i && t.usage.Is(words.Common) && !t.nameLike()
	switch size := p.tokens[last].end - t.start; {
	case t.kind == detect.Email, site && isPeoplePath(t.folded) && last == i, handle && everyday:
	case path && before.size > 2 && (everyday || last == i && t.digits && t.size < longNumber ||
		p.tables.Kept(p.text[t.start:], true) >= size):
	case p.mixed(i, last) && p.namesSomeone(i, last):
		for j := i; j <= last; j++ {
			p.hideWord(j)
		}
	default:
		p.hideAll(i, last)
	}
}
