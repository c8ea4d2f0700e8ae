package credential

import (
	"path"
	"strings"
)

// plainName returns a file's own name in lower case, without what editors and people add to a copy's.
func plainName(file string) string {
	name := strings.Trim(strings.ToLower(path.Base(file)), "#")
	for range 2 { // as in .env.local.bak
		if name = strings.TrimSuffix(name, "~"); oneOf(path.Ext(name), ".bak .backup .old .orig .save .swp .swo") {
			name = strings.TrimSuffix(name, path.Ext(name))
		}
	}
	return name
}

func secretName(file string) bool {
	name := plainName(file)
	extension, place := path.Ext(name), strings.ToLower(path.Base(path.Dir(file)))+"/"+name
	switch {
	case oneOf(extension, ".example .sample .template .tmpl .dist .pub .md"), oneOf(name, "example.env sample.env"):
		return false
	case oneOf(name, secretNames), oneOf(extension, secretExtensions), oneOf(place, secretPlaces):
		return true
	case strings.HasPrefix(name, "client_secret") && extension == ".json", strings.HasSuffix(name, ".tfvars.json"):
		return true
	}
	rest, isEnv := strings.CutPrefix(strings.Replace(name, ".envrc", ".env", 1), ".env")
	return isEnv && strings.IndexAny(rest, ".-_ 0123456789") == 0 && !oneOf(rest[1:], "example sample template")
}

const (
	secretNames = ".envrc .dev.vars .flaskenv .secrets .netrc _netrc .authinfo .pgpass .my.cnf .pypirc " +
		".git-credentials .gitcookies .htpasswd .vault-token .vault_pass .vault-pass .vault_password .vault_pass.txt " +
		".s3cfg .boto .dockercfg .terraformrc .databrickscfg .msmtprc secring.gpg " +
		"id_rsa id_dsa id_ecdsa id_ed25519 id_ecdsa_sk id_ed25519_sk kubeconfig rclone.conf credentials.tfrc.json " +
		"credentials credentials.json .credentials.json credentials.toml credentials.yml credentials.yaml " +
		"application_default_credentials.json secrets.json secrets.yaml secrets.yml secrets.toml secrets.properties " +
		"key.properties keystore.properties"
	secretExtensions = ".env .key .p12 .pfx .p8 .jks .keystore .ppk .kdbx .keytab .ovpn .kubeconfig .tfstate .tfvars"
	secretPlaces     = ".kube/config .docker/config.json gh/hosts.yml .codex/auth.json .gemini/oauth_creds.json"

	// codeExtensions are of programs and their manuals.
	codeExtensions = ".js .mjs .cjs .jsx .ts .mts .cts .tsx .map .flow .vue .py .pyi .pyx .pxd .go .rs .rb .php .java " +
		".kt .c .cc .cpp .h .hpp .cs .swift .lua .pl .pm .ex .exs .dart .scala .proto .md .rst .html .css .svg"
)

// oneOf reports whether a word is in a list that spaces divide.
func oneOf(word, list string) bool {
	for at := 0; word != "" && !strings.Contains(word, " "); at++ {
		next := strings.Index(list[at:], word)
		if next < 0 {
			break
		}
		at += next
		if end := at + len(word); (at == 0 || list[at-1] == ' ') && (end == len(list) || list[end] == ' ') {
			return true
		}
	}
	return false
}
