package policy

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
)

// Localhost stands for 127.0.0.1 and ::1 too: a rule for any of the three covers them all.
const Localhost = "localhost"

// SyntheticRange holds the addresses that names have inside a sandbox.
func SyntheticRange() netip.Prefix {
	return netip.PrefixFrom(netip.AddrFrom4([4]byte{198, 18, 0, 0}), 15)
}

// ParseName returns the one spelling of a host name that rules are matched against.
func ParseName(text string) (string, error) {
	name := strings.TrimSuffix(text, ".")
	if name == "" || len(name) > 253 {
		return "", errors.New("a host name has 1 to 253 characters")
	}
	for label := range strings.SplitSeq(name, ".") {
		if label == "" || len(label) > 63 {
			return "", errors.New("each part of a host name has 1 to 63 characters")
		}
		for _, c := range label {
			switch {
			case c > 127:
				return "", errors.New("write an international name in its xn-- form")
			case c == '*':
				return "", errors.New(`a wildcard is a whole first part, as in "*.example.com"`)
			case c != '-' && c != '_' && (c < '0' || c > '9') && (c|0x20 < 'a' || c|0x20 > 'z'):
				return "", fmt.Errorf("a host name can't hold %q", c)
			}
		}
	}
	name = strings.ToLower(name)
	// Resolvers read 2130706433, 127.1 and 0x7f.1 as addresses.
	last := name[strings.LastIndexByte(name, '.')+1:]
	if hex, ok := strings.CutPrefix(last, "0x"); strings.Trim(last, "0123456789") == "" ||
		ok && strings.Trim(hex, "0123456789abcdef") == "" {
		return "", errors.New("write an address as four plain numbers, as in 192.0.2.1")
	}
	return name, nil
}

// ParseHost is ParseName for what may also be an address.
func ParseHost(text string) (string, error) {
	addr, err := netip.ParseAddr(text)
	if err != nil {
		return ParseName(text)
	}
	if addr = addr.Unmap(); addr == netip.IPv6Loopback() || addr == netip.AddrFrom4([4]byte{127, 0, 0, 1}) {
		return Localhost, nil
	}
	if addr.Zone() != "" {
		return "", errors.New("an address can't have a zone")
	}
	return addr.String(), nil
}

// ParseAuthority reads the HOST[:PORT] of a URL or a Host header. A missing port is 0.
func ParseAuthority(text string) (host string, port uint16, err error) {
	if host, port, err = splitPort(text); err == nil {
		host, err = ParseHost(host)
	}
	return host, port, err
}

// pattern is a parsed HOST[:PORT].
type pattern struct {
	host     string // of a wildcard, what follows the star: ".example.com", or "" for every name
	wildcard bool
	port     uint16 // 0 if none is given
}

func parsePattern(text string) (pattern, error) {
	if strings.Contains(text, "/") {
		return pattern{},
			errors.New("write only HOST or HOST:PORT, with no scheme, path or address range; paths go under `paths:`")
	}
	host, port, err := splitPort(text)
	if err != nil {
		return pattern{}, err
	}
	if host == "*" {
		return pattern{wildcard: true, port: port}, nil
	}
	if rest, ok := strings.CutPrefix(host, "*."); ok {
		name, err := ParseName(rest)
		return pattern{"." + name, true, port}, err
	}
	if strings.HasPrefix(host, ".") {
		return pattern{}, fmt.Errorf(`for every name under a domain, write "*%s"`, host)
	}
	host, err = ParseHost(host)
	return pattern{host: host, port: port}, err
}

func splitPort(text string) (host string, port uint16, err error) {
	if strings.HasPrefix(text, "[") && strings.HasSuffix(text, "]") {
		return text[1 : len(text)-1], 0, nil
	}
	if strings.Count(text, ":") != 1 && !strings.HasPrefix(text, "[") {
		return text, 0, nil
	}
	host, digits, err := net.SplitHostPort(text)
	number, badNumber := strconv.ParseUint(digits, 10, 16)
	if err != nil || badNumber != nil || number == 0 {
		return "", 0, errors.New("a port is one number from 1 to 65535")
	}
	return host, uint16(number), nil
}

// covers reports whether the pattern takes in a parsed host. A wildcard covers names only.
func (p pattern) covers(host string) bool {
	if !p.wildcard {
		return host == p.host
	}
	return strings.HasSuffix(host, p.host) && !IsLiteral(host)
}

func (p pattern) ports() []uint16 {
	if p.port == 0 {
		return []uint16{80, 443}
	}
	return []uint16{p.port}
}

// closeness is higher the fewer hosts a pattern covers.
func (p pattern) closeness() int {
	if p.wildcard {
		return len(p.host)
	}
	return 256
}

// IsLiteral reports whether a parsed host is localhost or an address, and so means one place without any resolver.
func IsLiteral(host string) bool {
	return host == Localhost || strings.Contains(host, ":") || strings.Trim(host, "0123456789.") == ""
}

// JoinHostPort spells a destination as --allow takes it, leaving out the ports that are implied.
func JoinHostPort(host string, port uint16) string {
	if port == 0 || (port == 80 || port == 443) && host != Localhost {
		return host
	}
	return net.JoinHostPort(host, strconv.Itoa(int(port)))
}
