package plan

import (
	"bytes"
	"crypto/sha1" //nolint:gosec // the checksum that Java's format prescribes
	"encoding/binary"
	"encoding/pem"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/sandpit-project/sandpit/internal/hostpath"
	"github.com/sandpit-project/sandpit/internal/isolate/spec"
	"github.com/sandpit-project/sandpit/internal/plan/nssdb"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/textfile"
)

const (
	// caDir holds, inside, the authorities that a sandbox trusts.
	caDir = "/run/sandpit/ca"
	// bundleFile has them all, extraFile those that the system lacks, and javaFile all again.
	bundleFile, extraFile, javaFile = "bundle.pem", "extra.pem", "cacerts"

	systemBundles = "/etc/ssl/certs/ca-certificates.crt /etc/pki/tls/certs/ca-bundle.crt /etc/ssl/ca-bundle.pem /etc/ssl/cert.pem"
	javaStores    = "/etc/ssl/certs/java/cacerts /etc/pki/java/cacerts"

	// hostCAVariables are those by which the host's own tools are told of a private authority.
	hostCAVariables = "SSL_CERT_FILE NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE CURL_CA_BUNDLE"
	// bundleVariables are for the programs that carry a list of their own.
	bundleVariables = `SSL_CERT_FILE CURL_CA_BUNDLE GIT_SSL_CAINFO REQUESTS_CA_BUNDLE PIP_CERT HTTPLIB2_CA_CERTS AWS_CA_BUNDLE
		CARGO_HTTP_CAINFO NIX_SSL_CERT_FILE CONDA_SSL_VERIFY GRPC_DEFAULT_SSL_ROOTS_FILE_PATH CLOUDSDK_CORE_CUSTOM_CA_CERTS_FILE`
	extraVariables = "NODE_EXTRA_CA_CERTS DENO_CERT"

	maxBundle = 8 << 20
)

// BundlePath is the file inside that has every authority that a sandbox trusts, if AddCAs gave it any.
const BundlePath = caDir + "/" + bundleFile

// AddCAs makes the sandbox trust its gateway's authority, if that is given, and the host's private ones, if it
// may reach anything. With neither it does nothing.
func (p *Plan) AddCAs(gatewayPEM []byte) {
	private, extra := hostCAFiles(), slices.Clone(gatewayPEM)
	if extra == nil && (len(private) == 0 || len(p.Policy.Network) == 0 && p.Policy.Unlisted != policy.AskUnlisted) {
		return
	}
	bundles := hostpath.RealFiles(strings.Fields(systemBundles)...)
	system := readCertificates(bundles[:min(1, len(bundles))])
	for _, certificate := range readCertificates(private) {
		if !slices.ContainsFunc(system, func(known []byte) bool { return bytes.Equal(known, certificate) }) {
			extra = append(extra, encodePEM(certificate)...)
		}
	}
	if len(extra) == 0 {
		return
	}
	all := append(decodePEM(extra), system...)
	p.Files[p.caFile(bundleFile)], p.Files[p.caFile(extraFile)] = encodePEM(all...), extra
	p.Files[p.caFile(javaFile)] = javaTrustStore(all)
	p.showCAs(bundles)
	p.addNSS(decodePEM(extra))
}

// addNSS is for Chromium, which reads no list and no variable, but only the modules of the user's NSS database.
func (p *Plan) addNSS(certificates [][]byte) {
	const modules = "pkcs11.txt"
	target := filepath.Join(p.Home, ".pki", "nssdb", modules)
	if p.Shows(target) || hostpath.Within(target, p.Project) { // the user's own isn't Sandpit's to add to
		return
	}
	p.Files[p.caFile(nssdb.FileName)], p.Files[p.caFile(modules)] = nssdb.Trusting(certificates), nssdb.Module(caDir)
	p.AddOwn(spec.Mount{Kind: spec.Bind, Target: target, Source: p.caFile(modules), Optional: true})
}

func (p *Plan) caFile(name string) string { return filepath.Join(p.Dir, "ca", name) }

// showCAs also covers the system's own lists, for programs that are started with an emptied environment.
func (p *Plan) showCAs(bundles []string) {
	cover := func(name string, targets ...string) {
		for _, target := range targets {
			if p.Shows(target) {
				p.AddOwn(spec.Mount{Kind: spec.Bind, Target: target, Source: p.caFile(name), Optional: true})
			}
		}
	}
	set := func(value string, variables string) {
		for _, name := range strings.Fields(variables) {
			if _, chosen := p.Policy.Env.Set[policy.EnvName(name)]; !chosen {
				p.Env[name] = value
			}
		}
	}
	p.AddOwn(spec.Mount{Kind: spec.Bind, Target: caDir, Source: p.caFile("")})
	cover(bundleFile, bundles...)
	set(BundlePath, bundleVariables)
	set(caDir+"/"+extraFile, extraVariables)

	stores := p.javaStores()
	cover(javaFile, stores...)
	// The JVM announces this variable on stderr at each start, so it is only for one that the agent brings along.
	if !slices.ContainsFunc(stores, p.Shows) {
		const name = "JAVA_TOOL_OPTIONS"
		p.Env[name] = strings.TrimSpace("-Djavax.net.ssl.trustStore=" + caDir + "/" + javaFile + " " + p.Env[name])
	}
}

func (p *Plan) javaStores() []string {
	homes, paths := []string{p.Host.Env["JAVA_HOME"]}, strings.Fields(javaStores)
	for _, java := range hostpath.RealFiles(lookPath("java", filepath.SplitList(p.Host.Env["PATH"]))) {
		homes = append(homes, filepath.Dir(filepath.Dir(java)))
	}
	for _, home := range homes {
		if home != "" {
			paths = append(paths, home+"/lib/security/cacerts", home+"/jre/lib/security/cacerts")
		}
	}
	return hostpath.RealFiles(paths...)
}

// hostCAFiles leaves out the system's bundle, which the sandbox has anyway.
func hostCAFiles() (paths []string) {
	for _, name := range strings.Fields(hostCAVariables) {
		if path := os.Getenv(name); !slices.Contains(strings.Fields(systemBundles), path) {
			paths = append(paths, path)
		}
	}
	return hostpath.RealFiles(paths...)
}

// readCertificates takes nothing else from the files, which may hold keys too.
func readCertificates(paths []string) (certificates [][]byte) {
	for _, path := range paths {
		text, _ := textfile.Read(path, maxBundle) // one that can't be read only means that less is trusted
		certificates = append(certificates, decodePEM(text)...)
	}
	return certificates
}

func decodePEM(text []byte) (certificates [][]byte) {
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" {
			certificates = append(certificates, block.Bytes)
		}
	}
	return certificates
}

func encodePEM(certificates ...[]byte) []byte {
	var text bytes.Buffer
	for _, certificate := range certificates {
		_ = pem.Encode(&text, &pem.Block{Type: "CERTIFICATE", Bytes: certificate}) // a buffer takes all
	}
	return text.Bytes()
}

// javaTrustStore writes JKS, which every JVM reads, under the customary password.
func javaTrustStore(certificates [][]byte) []byte {
	const magic, version, trustedCertificate = 0xfeedfeed, 2, 2
	order := binary.BigEndian
	appendText := func(to []byte, text string) []byte {
		return append(order.AppendUint16(to, uint16(len(text))), text...)
	}
	store := order.AppendUint32(order.AppendUint32(order.AppendUint32(nil, magic), version), uint32(len(certificates)))
	for i, certificate := range certificates {
		store = appendText(order.AppendUint32(store, trustedCertificate), "ca-"+strconv.Itoa(i))
		store = appendText(order.AppendUint64(store, 0), "X.509") // the number is a date
		store = append(order.AppendUint32(store, uint32(len(certificate))), certificate...)
	}
	var key []byte
	for _, letter := range "changeit" {
		key = order.AppendUint16(key, uint16(letter))
	}
	sum := sha1.Sum(slices.Concat(key, []byte("Mighty Aphrodite"), store)) //nolint:gosec // as above
	return append(store, sum[:]...)
}
