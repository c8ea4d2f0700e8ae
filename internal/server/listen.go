package server

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"strings"

	"golang.org/x/net/netutil"

	"github.com/sandpit-project/sandpit/internal/atomicfile"
	"github.com/sandpit-project/sandpit/internal/ipc"
	"github.com/sandpit-project/sandpit/internal/server/team"
)

func (s *Server) listen() error {
	c := s.config
	if !strings.Contains(c.Listen, ":") { // a port alone
		c.Listen = "127.0.0.1:" + c.Listen
	}
	address, err := net.ResolveTCPAddr("tcp", c.Listen)
	if err != nil {
		return fmt.Errorf("--listen: %w; write it as in 127.0.0.1:7878", err)
	}
	public, err := url.Parse(c.URL)
	switch {
	case c.URL != "" && (err != nil || public.Host == "" || public.Scheme != "http" && public.Scheme != "https" ||
		strings.Trim(public.RequestURI(), "/") != ""):
		return fmt.Errorf("--url %q: write it as in https://sandpit.example.com, with no path", c.URL)
	case (c.CertFile == "") != (c.KeyFile == ""):
		return errors.New("give both --tls-cert and --tls-key")
	case c.CertFile == "" && !c.PlainHTTP && !address.IP.IsLoopback():
		return fmt.Errorf(
			"%s can be reached from other machines, and tokens would travel in the clear; "+
				"give --tls-cert and --tls-key, or --plain-http if a proxy in front does TLS",
			c.Listen,
		)
	}
	scheme, secure := "http", &tls.Config{MinVersion: tls.VersionTLS12}
	if c.CertFile != "" {
		certificate, err := tls.LoadX509KeyPair(c.CertFile, c.KeyFile)
		if err != nil {
			return fmt.Errorf("read the TLS certificate: %w", err)
		}
		scheme, secure.Certificates = "https", []tls.Certificate{certificate}
	}
	descriptors, err := ipc.MaxOpen()
	if err != nil {
		return err
	}
	listener, err := net.ListenTCP("tcp", address)
	if err != nil {
		return fmt.Errorf("%w; choose another with --listen", err)
	}
	// Clients must leave descriptors for the sandboxes.
	const maxConnections = 8192
	s.listener = writeTimeoutListener{
		netutil.LimitListener(listener, int(min(descriptors/4, maxConnections))),
		writeTimeoutFactor * c.ClientTimeout,
	}
	// TLS is set up here, without HTTP/2, so that a time limit on a connection is one on a request.
	if c.CertFile != "" {
		s.listener = tls.NewListener(s.listener, secure)
	}
	s.Address = listener.Addr().String()
	s.URL = cmp.Or(strings.TrimSuffix(c.URL, "/"), scheme+"://"+s.Address)
	return nil
}

// ownHost is false for a name that someone has pointed at this machine to reach it from a web page.
// Under TLS the certificate sees to that.
func (s *Server) ownHost(header string) bool {
	public, _ := url.Parse(s.URL) // listen has checked it
	listening, _, _ := net.SplitHostPort(s.config.Listen)
	host := (&url.URL{Host: strings.ToLower(header)}).Hostname()
	_, notAddress := netip.ParseAddr(host)
	return notAddress == nil || s.config.CertFile != "" || host == "localhost" ||
		strings.EqualFold(host, public.Hostname()) ||
		strings.EqualFold(host, listening)
}

func (s *Server) checkHost(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !s.ownHost(r.Host) {
			http.Error(w, "this server doesn't go by that name; its operator can give it one with --url",
				http.StatusMisdirectedRequest)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// DefaultAddress is where a server listens unless it is told otherwise.
const DefaultAddress = "127.0.0.1:7878"

const urlFile = "url"

func (s *Server) noteURL() {
	if err := atomicfile.Write(s.Fleet.DB.State.Path(urlFile), []byte(s.URL), 0o600); err != nil {
		s.config.Log.Warn("`sandpit team invite` will need --url", "error", err)
	}
}

// LastURL is where the server was reached at its latest start, for links that are made beside it.
func LastURL(db *team.DB) string {
	noted, _ := os.ReadFile(db.State.Path(urlFile)) // it may never have started
	return cmp.Or(string(noted), "http://"+DefaultAddress)
}
