package harness

import (
	"bytes"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"golang.org/x/net/dns/dnsmessage"
	"golang.org/x/sys/unix"

	"github.com/sandpit-project/sandpit/internal/gateway/ca"
	"github.com/sandpit-project/sandpit/internal/gateway/sigv4/sigv4test"
	"github.com/sandpit-project/sandpit/internal/model"
	"github.com/sandpit-project/sandpit/internal/rehearsal/script"
)

// Under this name the test binary makes a network namespace with only loopback look like the internet, and runs
// a shell script in it. Every name leads to a scripted model, which notes what it is sent.
const InternetName = "internet"

// The made-up secrets of the tests that use it all hold this mark.
const (
	SecretMark  = "made-up"
	AwsSecret   = SecretMark + "/aws+secret-0123456789"
	AwsToken    = SecretMark + "-aws-session-0123456789"
	GoogleToken = "ya29." + SecretMark + "-google-token"
)

func init() {
	if os.Args[0] != InternetName {
		return
	}
	dir := os.Args[1]
	runtime.LockOSThread()
	raiseLoopback()
	orExit(0, os.WriteFile(dir+"/resolv.conf", []byte("nameserver 127.0.0.1\n"), 0o644))
	orExit(0, unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""))
	orExit(0, unix.Mount(dir+"/resolv.conf", "/etc/resolv.conf", "", unix.MS_BIND, ""))
	go answerEveryName(orExit(net.ListenPacket("udp", "127.0.0.1:53")))

	authority := orExit(ca.New())
	orExit(0, os.WriteFile(dir+"/ca.pem", authority.PEM(), 0o644))
	notes := orExit(os.OpenFile(filepath.Join(dir, "requests"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o644))
	server := &http.Server{Handler: Provider{notes}, ErrorLog: log.New(io.Discard, "", 0), TLSConfig: &tls.Config{
		GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
			return authority.Leaf(hello.ServerName)
		},
	}}
	secure, plain := orExit(net.Listen("tcp", ":443")), orExit(net.Listen("tcp", "127.0.0.1:4000"))
	go func() { orExit(0, server.ServeTLS(secure, "", "")) }()
	go func() { orExit(0, http.Serve(plain, server.Handler)) }()

	orExit(0, unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0))
	cmd := exec.Command("sh", "-c", os.Args[2])
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	_ = cmd.Run() // the status says it
	os.Exit(cmd.ProcessState.ExitCode())
}

func orExit[T any](value T, err error) T {
	if err != nil {
		log.Fatal(InternetName, ": ", err)
	}
	return value
}

// raiseLoopback also gives it a range that is kept for documentation, which a gateway takes for public.
func raiseLoopback() {
	socket := orExit(unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0))
	flags, address := orExit(unix.NewIfreq("lo")), orExit(unix.NewIfreq("lo:1"))
	flags.SetUint16(unix.IFF_UP)
	orExit(0, unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, flags))
	orExit(0, address.SetInet4Addr([]byte{203, 0, 113, 1}))
	orExit(0, unix.IoctlIfreq(socket, unix.SIOCSIFADDR, address))
}

func answerEveryName(conn net.PacketConn) {
	for query := make([]byte, 1500); ; {
		n, from, err := conn.ReadFrom(query)
		var m dnsmessage.Message
		if err != nil || m.Unpack(query[:n]) != nil || len(m.Questions) != 1 {
			continue
		}
		q, address := m.Questions[0], [4]byte{203, 0, 113, 7}
		if strings.HasSuffix(q.Name.String(), ".internal.test.") {
			address = [4]byte{127, 0, 0, 1}
		}
		if m.Response, m.RecursionAvailable, m.Additionals = true, true, nil; q.Type == dnsmessage.TypeA {
			header := dnsmessage.ResourceHeader{Name: q.Name, Class: q.Class}
			m.Answers = []dnsmessage.Resource{{Header: header, Body: &dnsmessage.AResource{A: address}}}
		}
		_, _ = conn.WriteTo(orExit(m.Pack()), from)
	}
}

type Provider struct{ notes io.Writer }

func (p Provider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	w.Header().Set("Content-Type", "application/json")
	switch path := r.URL.Path; {
	case r.Host == "oauth2.googleapis.com" && path == "/token" && bytes.Contains(body, []byte(SecretMark)):
		fmt.Fprintf(w, `{"access_token":%q,"token_type":"Bearer","expires_in":3600}`, GoogleToken)
	case strings.HasSuffix(path, ":loadCodeAssist"):
		fmt.Fprint(w, `{"currentTier":{"id":"standard-tier"},"cloudaicompanionProject":"p"}`)
	case strings.HasPrefix(path, "/v1internal:") && model.APIOf(path) == "", path == "/tokeninfo",
		strings.HasSuffix(path, "/userinfo"):
		fmt.Fprint(w, `{"scope":"all","expires_in":3600}`)
	case strings.HasSuffix(path, "/accounts/check"):
		fmt.Fprint(w,
			`{"accounts":[{"id":"a","workspace_backend_origin":"https://chatgpt.com","account_routing_override":"NO_CONSTRAINT"}]}`)
	case strings.HasSuffix(path, "/models"):
		http.NotFound(w, r)
	case strings.HasPrefix(r.Host, "bucket.s3."):
		fmt.Fprintln(p.notes, r.Host, r.Method, path, credentialsOf(r, body))
		fmt.Fprint(w, "stored")
	case model.APIOf(path) != "" && r.Method == http.MethodPost:
		reply := httptest.NewRecorder()
		(&model.Meter{Report: func(call model.Call) {
			fmt.Fprintln(p.notes, r.Host, call.Model, credentialsOf(r, body))
		}}).Wrap(&script.Script{Turns: []script.Turn{{Say: "Scripted."}}}).ServeHTTP(reply, r)
		w.Header().Set("Content-Type", reply.Header().Get("Content-Type"))
		w.WriteHeader(reply.Code)
		_, _ = w.Write(withCache(reply.Body.Bytes(), reply.Header().Get("Content-Type")))
	default:
		(&script.Script{}).ServeHTTP(w, r)
	}
}

// withCache has a streamed reply count tokens of each kind that has a price of its own.
func withCache(reply []byte, contentType string) []byte {
	if contentType != "text/event-stream" {
		return reply
	}
	reply = regexp.MustCompile(`"usage":\{"input_tokens":\d+,"output_tokens":0`).ReplaceAll(reply, []byte(
		`"usage":{"input_tokens":1234,"output_tokens":0,"cache_read_input_tokens":56789,"cache_creation_input_tokens":3456,`+
			`"cache_creation":{"ephemeral_5m_input_tokens":2345,"ephemeral_1h_input_tokens":1111}`))
	return bytes.ReplaceAll(reply, []byte(`"cached_tokens":0`), []byte(`"cached_tokens":321`))
}

func credentialsOf(r *http.Request, body []byte) string {
	signed := r.Header.Get("Authorization") + " Credential=" + r.URL.Query().Get("X-Amz-Credential")
	if id := regexp.MustCompile(`Credential=(\w+)/`).FindStringSubmatch(signed); id != nil {
		key := aws.Credentials{AccessKeyID: id[1], SecretAccessKey: AwsSecret}
		if strings.HasPrefix(id[1], "ASIA") {
			key.SessionToken = AwsToken
		}
		return fmt.Sprint("signed:", sigv4test.Verify(r, body, key), ":", id[1])
	}
	found := map[string]string{}
	for _, name := range []string{
		"Authorization", "X-Api-Key", "Api-Key", "X-Goog-Api-Key", "X-Corp-Key", "X-Team", "X-Goog-User-Project",
	} {
		if value := r.Header.Get(name); value != "" {
			found[name] = value
		}
	}
	return string(orExit(json.Marshal(found)))
}
