package gateway

import (
	"cmp"
	"maps"
	"net"
	"net/http"
	"net/url"
	"path"
	"strconv"
	"strings"

	"github.com/sandpit-project/sandpit/internal/gateway/strictjson"
	"github.com/sandpit-project/sandpit/internal/lazy"
	"github.com/sandpit-project/sandpit/internal/policy"
)

// Remote is a git repository for which the user has a credential. A fetch from it gets that, and nothing else does.
type Remote struct {
	URL *url.URL
	// Scheme and Credential are the two words of its Authorization header.
	Scheme, Credential string
}

func (r Remote) port() uint16 {
	port, _ := strconv.ParseUint(cmp.Or(r.URL.Port(), map[string]string{"http": "80"}[r.URL.Scheme], "443"), 10, 16)
	return uint16(port)
}

func (r Remote) secretName() string { return "git remote " + r.URL.Host + r.URL.EscapedPath() }

// withRemotes adds a secret for each remote that the policy lets the sandbox reach.
func withRemotes(config Config) Config {
	declared, values := policy.Secrets{}, map[string]string{}
	maps.Copy(declared, config.Policy.Secrets)
	maps.Copy(values, config.Secrets)
	for _, r := range config.Remotes {
		host := strings.ToLower(r.URL.Hostname())
		secret := policy.Secret{Hosts: []string{net.JoinHostPort(host, strconv.Itoa(int(r.port())))}}
		if config.Policy.Network.Route(host, r.port()).Refusal == "" && secret.Validate() == nil {
			declared[policy.EnvName(r.secretName())], values[r.secretName()] = secret, r.Credential
		}
	}
	config.Policy.Secrets, config.Secrets = declared, values
	return config
}

// fetchRequests are those of git's two HTTP protocols and of Git LFS, after the repository's path.
var fetchRequests = lazy.Regexp(
	`^(GET /(info/refs(\?service=git-upload-pack)?|HEAD|(info/lfs/|gitlab-lfs/)?objects/[\w./-]+)` +
		`|POST /git-upload-pack|POST /info/lfs/objects/batch)$`)

// fetchesFrom reports whether the request only reads that repository.
func (x *exchange) fetchesFrom(r Remote) bool {
	repository := strings.TrimSuffix(strings.TrimSuffix(r.URL.EscapedPath(), "/"), ".git")
	rest, below := strings.CutPrefix(x.r.URL.RequestURI(), repository)
	request := x.r.Method + " " + strings.TrimPrefix(rest, ".git")
	switch {
	case !below, !strings.EqualFold(x.conn.to.host, r.URL.Hostname()), x.conn.to.port != r.port(),
		!x.conn.secure && r.URL.Scheme != "http", path.Clean(x.r.URL.Path) != x.r.URL.Path,
		!fetchRequests().MatchString(request):
		return false
	case x.r.Method == http.MethodPost && strings.HasSuffix(request, "/batch"):
		body, _ := x.readBody() // what can't be read doesn't parse
		batch, err := strictjson.Parse(body)
		return err == nil && batch.String("operation") == "download"
	}
	return true
}

// signFetch gives a fetch the placeholder of its remote, and takes every other remote's secret out of the request's
// reach. It returns the name of that secret, if any.
func (x *exchange) signFetch() (name string) {
	c := &x.credentials
	for _, r := range x.g.config.Remotes {
		placeholder := c.vault.Placeholders()[r.secretName()]
		if name != "" || placeholder == "" || !x.fetchesFrom(r) {
			c.vault = c.vault.Without(r.secretName())
		} else if name = r.secretName(); x.r.Header.Get("Authorization") == "" {
			x.r.Header.Set("Authorization", r.Scheme+" "+placeholder)
		}
	}
	return name
}
