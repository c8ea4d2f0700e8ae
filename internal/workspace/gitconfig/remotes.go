package gitconfig

import (
	"encoding/base64"
	"net/url"
	"strings"
)

// Remote is a repository on the web, and the Authorization header that git would send it.
type Remote struct {
	URL           *url.URL
	Authorization string
}

// Remotes returns those for which the settings hold a credential. Their URLs are without it.
func (c Config) Remotes() (remotes []Remote) {
	for _, e := range c {
		if !e.listed("remote.url submodule.url") {
			continue
		}
		address, err := url.Parse(c.rewritten(e.Value))
		if err != nil || address.Scheme != "https" && address.Scheme != "http" {
			continue
		}
		remote := Remote{URL: address}
		if user := address.User; user != nil {
			password, _ := user.Password()
			remote.Authorization = "Basic " + base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password))
		}
		address.User, address.RawQuery = nil, ""
		for _, e := range c {
			name, value, _ := strings.Cut(e.Value, ":")
			applies := e.Subsection == "" ||
				strings.HasPrefix(address.String()+"/", strings.TrimSuffix(e.Subsection, "/")+"/")
			if e.listed("http.extraheader") && applies && strings.EqualFold(name, "Authorization") {
				remote.Authorization = strings.TrimSpace(value)
			}
		}
		if remote.Authorization != "" {
			remotes = append(remotes, remote)
		}
	}
	return remotes
}

// rewritten applies the longest insteadOf that fits.
func (c Config) rewritten(address string) string {
	var best Entry
	for _, e := range c {
		if e.listed("url.insteadof") && strings.HasPrefix(address, e.Value) && len(e.Value) > len(best.Value) {
			best = e
		}
	}
	return best.Subsection + strings.TrimPrefix(address, best.Value)
}
