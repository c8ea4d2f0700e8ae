package credential

import (
	"path"
	"slices"
	"strings"
)

func secretName(file string) bool {
	dir, name := path.Split(strings.ToLower(file))
	for range 2 { // as in .env.local.bak
		if name = strings.TrimSuffix(name, "~"); oneOf(path.Ext(name), ".bak .backup .old .orig .save") {
			name = strings.TrimSuffix(name, path.Ext(name))
		}
	}
	extension := path.Ext(name)
	switch {
	case oneOf(extension, ".example .sample .template .tmpl .dist .pub .md"), oneOf(name, "example.env sample.env"):
		return false
	case oneOf(name, secretNames), oneOf(extension, secretExtensions), oneOf(path.Base(dir)+"/"+name, secretPlaces):
		return true
	case strings.HasPrefix(name, "client_secret") && extension == ".json", strings.HasSuffix(name, ".tfvars.json"):
		return true
	}
	rest, isEnv := strings.CutPrefix(name, ".env")
	return isEnv && strings.IndexAny(rest, ".-_") == 0 && !oneOf(rest[1:], "example sample template")
}

const (
	secretNames = ".envrc .dev.vars .flaskenv .secrets .netrc _netrc .pgpass .my.cnf .pypirc .git-credentials .gitcookies .htpasswd " +
		".vault-token .vault_pass .vault-pass .vault_password .vault_pass.txt .s3cfg .boto .dockercfg .terraformrc .databrickscfg " +
		"id_rsa id_dsa id_ecdsa id_ed25519 id_ecdsa_sk id_ed25519_sk kubeconfig rclone.conf credentials.tfrc.json " +
		"credentials credentials.json .credentials.json credentials.toml credentials.yml credentials.yaml " +
		"application_default_credentials.json secrets.json secrets.yaml secrets.yml secrets.toml secrets.properties " +
		"key.properties keystore.properties"
	secretExtensions = ".env .key .p12 .pfx .p8 .jks .keystore .ppk .kdbx .keytab .ovpn .kubeconfig .tfstate .tfvars"
	secretPlaces     = ".kube/config .docker/config.json gh/hosts.yml .codex/auth.json .gemini/oauth_creds.json"

	// codeExtensions are of programs and their manuals, and settingExtensions of files in which people put passwords.
	codeExtensions = ".js .mjs .cjs .jsx .ts .mts .cts .tsx .map .flow .vue .py .pyi .pyx .pxd .go .rs .rb .php .java .kt .c .cc .cpp " +
		".h .hpp .cs .swift .lua .pl .pm .proto .md .rst .html .css .svg"
	settingExtensions = ".json .yaml .yml .toml .ini .cfg .cnf .conf .config .properties .xml .txt .sh .local .secret .token"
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

// MarksPackage reports whether an entry of this name shows that a package manager filled the folder dir.
func MarksPackage(dir, name string) bool {
	switch name {
	case "package.json":
		return slices.Contains(strings.Split(dir, "/"), "node_modules")
	case "modules.txt", "autoload.php":
		return path.Base(dir) == "vendor"
	case "go.mod":
		return strings.Contains(path.Base(dir), "@v")
	case ".cargo-checksum.json", ".cargo-ok", "conda-meta", "specifications":
		return true
	}
	return strings.HasSuffix(name, ".dist-info")
}

// CacheMarks are files which show that a tool filled the folder around them, and can do so again.
var CacheMarks = []string{"CACHEDIR.TAG", "pyvenv.cfg"}

// CacheName reports whether a folder of this name is one that a tool fills, and can fill again.
func CacheName(name string) bool {
	return oneOf(name, "node_modules __pycache__ .pytest_cache .mypy_cache .ruff_cache .tox .nox .gradle .next .nuxt .turbo .parcel-cache")
}
