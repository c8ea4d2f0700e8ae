#!/bin/bash
# Remakes internal/mask/words/vocabulary.txt, the words that masking may leave in text.
# Its sources and their licences are listed in vocabulary.LICENSE beside it.
# Needs micromamba, npm, and from Debian 12:
#   scowl hunspell hunspell-{de-de,fr-classical,es,it,nl,pt-br,pl,sv,ru,tr,id,vi}
set -euo pipefail
export LC_ALL=C.UTF-8
output=$(realpath "$(dirname "$0")/../internal/mask/words")/vocabulary.txt
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

micromamba create --quiet --yes --prefix ./env --override-channels --channel conda-forge wordfreq=3.1.1 nodejs=24 >&2
PATH=$scratch/env/bin:$PATH
npm install --silent --prefix . @faker-js/faker@10.6.0 @cspell/dict-software-terms@5.4.9 @cspell/dict-companies@3.2.13

fold_words() {
  node -e 'process.stdout.write(fs.readFileSync(0, "utf8").toLowerCase().normalize("NFD").replace(/[\u0300-\u036f]/g, "")
    .replace(/[đøłı]/g, letter => "doli"["đøłı".indexOf(letter)]))' | sort -u
}
letters() { grep -axP '\p{L}{2,}' || true; }
scowl() { (cd /usr/share/dict/scowl && for name; do [[ ! -f $name ]] || iconv -f utf-8 -t utf-8 -c "$name"; done) | letters; }
frequent() { python -c 'import sys, wordfreq; print(*wordfreq.top_n_list(sys.argv[1], int(sys.argv[2])), sep="\n")' "$@" | letters; }
# faker LOCALES PART FIELD prints one of Faker's lists, for the locales that match.
faker() {
  node --input-type=module -e 'import { allLocales } from "@faker-js/faker";
    const [locales, part, field] = process.argv.slice(1);
    for (const [name, locale] of Object.entries(allLocales))
      if (name.match(locales)) console.log(Object.values(locale[part]?.[field] ?? []).flat().join("\n"))' "$@"
}
names() { faker "$1" person "$2" | tr -- ' -' '\n' | letters | fold_words; }
section() { printf '[%s]\n' "$1"; tr '\n' ' ' | fold -s -w 120 | sed 's/ $//'; echo; }

# english.txt decides pseudonyms, so it is only compared.
(cd /usr/share/dict/scowl && cat special-roman-numerals.35 &&
  for name in {english,american,variant_1,variant_2}-{words,abbreviations,contractions}.{10,20,35}; do [[ ! -f $name ]] || cat "$name"; done) |
  LC_ALL=C grep -ax '[a-z]*' | sort -u | cmp - "${output%/*}/english.txt"

scowl {english,american,british}-words.{10,20} | fold_words >common
scowl {english,american,british,variant_1}-words.{10,20,35} | fold_words >everyday
scowl {english,american,british,variant_1}-words.{10,20,35,40,50} | fold_words >en
scowl {english,american}-{upper,proper-names}.{10,35,40,50,60,70} | fold_words >proper
names . first_name >given
names . last_name >family
names '^en(_(US|GB|AU|IE|IN))?$' first_name |
  grep -vxE 'name|else|era|general|unique|sister|baby|brain|oral|trace|price|delta|arch|dock' >given-en
names '^en(_(US|GB|AU|IE|IN))?$' last_name >family-en
sort -u given family >people

# Frequency lists hold names too. A spelling checker drops them, since it accepts none in lower case.
languages=(de:de_DE es:es_ES fr:fr_FR id:id_ID it:it_IT nl:nl_NL pl:pl_PL pt:pt_BR ru:ru_RU sv:sv_SE tr:tr_TR vi:vi_VN)
for pair in "${languages[@]}"; do
  code=${pair%:*}
  frequent "$code" 15000 >ranked
  hunspell -i utf-8 -d "${pair#*:}" -G <ranked >spelled
  head -n 400 spelled | fold_words >"common-$code"
  fold_words <spelled >"$code"
  names "^$code" first_name | comm -12 - "common-$code" | comm -23 - en | grep -axP '.{4,}' | sort -u - given-en -o given-en || true
  if [[ $code == de ]]; then # whose nouns have a capital, as names do, but unlike names can end a compound
    sed 'p; s/ss/ß/' ranked | sed 'p; s/^/Haupt/' | hunspell -i utf-8 -d de_DE -G | sed 's/^Haupt//' | fold_words | sort -u - de -o de
    head -n 1000 ranked | fold_words | comm -12 - de | comm -23 - given | sort -u - common-de -o common-de
  fi
done

frequent en 40000 | fold_words >heard
{
  zcat -f node_modules/@cspell/dict-software-terms/dict/{softwareTerms,coding-compound-terms,networkingTerms,webServices,computing-acronyms}.txt* |
    letters | fold_words | comm -23 - proper
  zcat -f node_modules/@cspell/dict-companies/dict/companies.txt* | letters | fold_words | comm -12 - heard
  scowl {english,american}-abbreviations.{10,20,35,40,50} | fold_words
} | sort -u | comm -23 - people | comm -23 - en >term

{
  faker '^(en|de|es|fr|id_ID|it|nl|pl|pt_BR|ru|sv|tr|vi)$' location country
  faker '^(en|en_AU|en_CA|de)$' location state
  node -e 'console.log(Intl.supportedValuesOf("timeZone").map(zone => zone.split("/").pop()).join("\n"))'
} | tr ' ' _ | grep -axP '[\p{L}_]{4,}' | fold_words | comm -23 - given >place

sort -u en term place "${languages[@]%:*}" >all
sort -u common common-* >all-common
# A common word is taken for a name only where speakers of its language bear it. Short names pass for abbreviations.
flagged() { { comm -12 "$1" all | comm -23 - all-common; comm -12 "$1-en" all; grep -axP '[a-z]{2,4}' "$1" | comm -23 - all; } | sort -u; }
{
  section common <all-common
  section everyday < <(comm -23 everyday all-common)
  for list in en "${languages[@]%:*}" term place; do sort "$list" | section "$list"; done
  flagged given | section given
  flagged family | section family
  sort -u people proper | comm -12 - all | section proper
} >"$output"
