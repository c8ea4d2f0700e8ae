// Package nssdb writes the certificate database that NSS reads, and through it Chromium and Chrome. Start at Trusting.
package nssdb

import (
	"crypto/sha1" //nolint:gosec // NSS finds a certificate's trust by this hash
	"crypto/x509"
	"encoding/asn1"
	"encoding/binary"
	"fmt"
)

// FileName is the database's, in its folder.
const FileName = "cert9.db"

// Module returns a pkcs11.txt that adds the database in dir, read-only, to the user's own.
func Module(dir string) []byte {
	return fmt.Appendf(nil, "library=libsoftokn3.so\nname=Sandpit\n"+
		"parameters=configdir='sql:%s' flags=readOnly,noModDB,noKeyDB tokenDescription='Sandpit'\n\n", dir)
}

// Each column is a PKCS #11 attribute, by its number: class, token, private, label, issuer and serial number; then a
// certificate's value, type and subject; then a trust's hash, and its uses for servers, clients, code and mail.
const schema = "CREATE TABLE nssPublic(id,a0,a1,a2,a3,a81,a82,a11,a80,a101," +
	"ace5363b4,ace536358,ace536359,ace53635a,ace53635b)"

const (
	certificateClass, trustClass = 1, 0xce534353
	trustedIssuer, mustVerify    = 0xce534352, 0xce534353
)

// Trusting returns a database that trusts the first certificates to vouch for servers: as many as fit in 64 KiB.
func Trusting(certificates [][]byte) []byte {
	number := func(n uint32) []byte { return binary.BigEndian.AppendUint32(nil, n) }
	var rows [][]byte
	for _, raw := range certificates {
		c, err := x509.ParseCertificate(raw)
		if err != nil {
			continue // less is trusted then
		}
		serial, _ := asn1.Marshal(c.SerialNumber) // a number always encodes
		object := func(id int, class uint32, rest ...[]byte) []byte {
			label := fmt.Appendf(nil, "ca-%d", len(rows)/2)
			return row(id, append([][]byte{number(class), {1}, {0}, label, c.RawIssuer, serial}, rest...))
		}
		hash, other := sha1.Sum(raw), number(mustVerify) //nolint:gosec // as above
		more := append(rows[:len(rows):len(rows)],
			object(len(rows)+1, certificateClass, raw, number(0), c.RawSubject),
			object(len(rows)+2, trustClass, nil, nil, nil, hash[:], number(trustedIssuer), other, other, other))
		if room(more) <= largestPage {
			rows = more
		}
	}
	return oneTable("nssPublic", schema, rows)
}
