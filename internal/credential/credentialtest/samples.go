// Package credentialtest makes up secrets for tests. None is written out, so that no scanner takes one for real.
package credentialtest

import (
	"encoding/base64"
	"math/rand/v2"
	"regexp"
	"strconv"
)

// shapes spell each kind of secret. {a36} is 36 letters and digits; h is hexadecimal, d digits, u capitals and l
// letters.
var shapes = []string{
	"ghp_{a36}", "gho_{a36}", "ghs_{a36}", "github_pat_{a22}_{a59}", "glpat-{a20}", "glrt-{a20}",
	"AKIA{u16}", "AIza{a35}",
	"sk-ant-api03-{a93}AA", "sk-proj-{a74}T3BlbkFJ{a74}", "sk_live_{a24}", "xoxb-{d12}-{d12}-{a24}",
	"xoxp-{d12}-{d12}-{d12}-{h32}",
	"npm_{a36}", "pypi-AgEIcHlwaS5vcmc{a80}", "hf_{l34}", "SG.{a22}.{a43}", "dop_v1_{h64}", "shpat_{h32}", "dapi{h32}",
	"lin_api_{a40}", "pul-{h40}", "hvs.{a95}", "PMAK-{h24}-{h34}", "dp.pt.{a43}", "rubygems_{h48}",
	"eyJ{a30}.eyJ{a40}.{a43}",
	"-----BEGIN RSA PRIVATE KEY-----\n{a64}\n{a64}\n-----END RSA PRIVATE KEY-----",
	"-----BEGIN OPENSSH PRIVATE KEY-----\r\n{a70}\r\n{a70}\r\n-----END OPENSSH PRIVATE KEY-----",
	`-----BEGIN PRIVATE KEY-----\n{a64}\n{a64}\n-----END PRIVATE KEY-----`,
	"-----BEGIN PGP PRIVATE KEY BLOCK-----\nComment: made up\n\n{a64}\n-----END PGP PRIVATE KEY BLOCK-----",
	"PuTTY-User-Key-File-3: ssh-ed25519\nEncryption: none\nPublic-Lines: 1\n{a64}\nPrivate-Lines: 1\n{a48}",
	base64.StdEncoding.EncodeToString([]byte("-----BEGIN EC PRIVATE KEY-----\nab")) + "{a80}",
}

// Kinds is how many kinds of secret there are.
var Kinds = len(shapes)

var alphabets = map[byte]string{
	'a': "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789", 'h': "0123456789abcdef", 'd': "0123456789",
	'u': "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567", 'l': "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz",
}

var gap = regexp.MustCompile(`\{[ahdul]\d+\}`)

// Secret makes up one of a kind, which is below Kinds.
func Secret(random *rand.Rand, kind int) string {
	return gap.ReplaceAllStringFunc(shapes[kind], func(spec string) string {
		length, _ := strconv.Atoi(spec[2 : len(spec)-1])
		text, alphabet := make([]byte, length), alphabets[spec[1]]
		for i := range text {
			text[i] = alphabet[random.IntN(len(alphabet))]
		}
		return string(text)
	})
}
