package gateway

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpproxy"
)

const (
	proxyAdvice   = "if only the proxy can take names, set `proxy_resolves: true`"
	maxProxyReply = 64 << 10
)

func proxySettings(getenv func(string) string) *httpproxy.Config {
	either := func(name string) string { return cmp.Or(getenv(name), getenv(strings.ToLower(name))) }
	return &httpproxy.Config{
		HTTPProxy:  cmp.Or(either("HTTP_PROXY"), either("ALL_PROXY")),
		HTTPSProxy: cmp.Or(either("HTTPS_PROXY"), either("ALL_PROXY")),
		NoProxy:    either("NO_PROXY"),
	}
}

// proxyFor returns the host's proxy for a target, or nil. A private service such as a database is
// dialled directly, as its own client would outside.
func (d *dialer) proxyFor(target destination, private bool) (*url.URL, error) {
	if private && !target.isWeb() {
		return nil, nil
	}
	scheme := "https"
	if target.port == 80 {
		scheme = "http"
	}
	proxy, err := d.proxy()(&url.URL{Scheme: scheme, Host: target.String()})
	if proxy != nil && proxy.Scheme != "http" && proxy.Scheme != "https" {
		return nil, refusal{reason: fmt.Sprintf(
			"the host's %s proxy isn't supported; set HTTPS_PROXY to an http:// or https:// one", proxy.Scheme)}
	}
	return proxy, err
}

// tunnel asks the proxy for a connection to target.
func (d *dialer) tunnel(ctx context.Context, proxy *url.URL, target destination) (net.Conn, error) {
	usual := map[string]string{"http": "80", "https": "443"}[proxy.Scheme]
	port, err := strconv.ParseUint(cmp.Or(proxy.Port(), usual), 10, 16)
	if err != nil {
		return nil, errors.New("the host's proxy has no valid port")
	}
	addresses, err := d.addresses(ctx, proxy.Hostname())
	if err != nil {
		return nil, fmt.Errorf("find the host's proxy: %w", err)
	}
	raw, err := race(ctx, addresses, uint16(port), d.connect)
	if err != nil {
		return nil, fmt.Errorf("reach the host's proxy: %w", err)
	}
	stop := context.AfterFunc(ctx, func() { raw.Close() })
	conn := raw
	if proxy.Scheme == "https" {
		conn = tls.Client(raw, &tls.Config{ServerName: proxy.Hostname()})
	}
	conn, err = requestTunnel(conn, proxy.User, target)
	if !stop() || err != nil {
		raw.Close()
		return nil, cmp.Or(err, ctx.Err())
	}
	return conn, nil
}

func requestTunnel(conn net.Conn, user *url.Userinfo, target destination) (net.Conn, error) {
	request := &http.Request{
		Method: http.MethodConnect, URL: &url.URL{Opaque: target.String()}, Host: target.String(),
		Header: http.Header{},
	}
	if user != nil {
		password, _ := user.Password()
		login := base64.StdEncoding.EncodeToString([]byte(user.Username() + ":" + password))
		request.Header.Set("Proxy-Authorization", "Basic "+login)
	}
	if err := request.Write(conn); err != nil {
		return nil, fmt.Errorf("write to the host's proxy: %w", err)
	}
	replies := bufio.NewReader(io.LimitReader(conn, maxProxyReply))
	reply, err := http.ReadResponse(replies, request) //nolint:bodyclose // what follows the head is the tunnel
	switch {
	case err != nil:
		return nil, fmt.Errorf("read from the host's proxy: %w", err)
	case reply.StatusCode == http.StatusProxyAuthRequired:
		return nil, refusal{reason: "the host's proxy wants a user and password; put them in HTTPS_PROXY"}
	case reply.StatusCode != http.StatusOK:
		return nil, refusal{reason: fmt.Sprintf(
			"the host's proxy answered %d for %s; %s", reply.StatusCode, target, proxyAdvice)}
	case replies.Buffered() == 0:
		return conn, nil
	}
	early, err := replies.Peek(replies.Buffered())
	return &prefixedConn{conn, early}, err
}
