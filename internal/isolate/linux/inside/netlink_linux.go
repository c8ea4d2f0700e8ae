package inside

import (
	"encoding/binary"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

// The few netlink messages that init sends are built by hand: the libraries for it import net,
// whose initialisation init must come before.

func attribute(kind uint16, parts ...[]byte) []byte {
	value := slices.Concat(parts...)
	out := binary.NativeEndian.AppendUint16(nil, uint16(unix.SizeofRtAttr+len(value)))
	out = append(binary.NativeEndian.AppendUint16(out, kind), value...)
	return append(out, make([]byte, -len(out)&3)...)
}

func nested(kind uint16, children ...[]byte) []byte {
	return attribute(kind|unix.NLA_F_NESTED, children...)
}

func text(kind uint16, value string) []byte { return attribute(kind, []byte(value), []byte{0}) }

// number is an nftables number, which is big-endian.
func number(kind uint16, value uint32) []byte {
	return attribute(kind, binary.BigEndian.AppendUint32(nil, value))
}

func native(value uint32) []byte { return binary.NativeEndian.AppendUint32(nil, value) }

func message(kind, flags uint16, parts ...[]byte) []byte {
	body := slices.Concat(parts...)
	out := binary.NativeEndian.AppendUint16(native(uint32(unix.SizeofNlMsghdr+len(body))), kind)
	out = binary.NativeEndian.AppendUint16(out, flags|unix.NLM_F_REQUEST)
	return slices.Concat(out, native(0), native(0), body)
}

// exchange sends messages and returns the first error. The kernel has acted, and queued any error,
// by the time that the write returns.
func exchange(socket int, messages ...[]byte) error {
	if _, err := unix.Write(socket, slices.Concat(messages...)); err != nil {
		return err
	}
	var first error
	for buffer := make([]byte, 4096); ; {
		n, _, err := unix.Recvfrom(socket, buffer, unix.MSG_DONTWAIT)
		if err == unix.EAGAIN { //nolint:errorlint // an errno, straight from the call
			return first
		} else if err != nil {
			return err
		}
		if first == nil && n >= unix.SizeofNlMsghdr+4 {
			first = syscall.Errno(-int32(binary.NativeEndian.Uint32(buffer[unix.SizeofNlMsghdr:])))
		}
	}
}

const loopbackIndex = 1

func loopbackUp() []byte {
	return message(unix.RTM_NEWLINK, 0, native(0), native(loopbackIndex), native(unix.IFF_UP), native(unix.IFF_UP))
}

func addAddress(address [4]byte) []byte {
	return message(unix.RTM_NEWADDR, unix.NLM_F_CREATE,
		[]byte{unix.AF_INET, 32, 0, unix.RT_SCOPE_UNIVERSE}, native(loopbackIndex),
		attribute(unix.IFA_LOCAL, address[:]))
}

// routeLocally delivers a range of addresses inside the namespace, from ownAddress.
func routeLocally(prefix [4]byte, bits byte) []byte {
	return message(unix.RTM_NEWROUTE, unix.NLM_F_CREATE|unix.NLM_F_REPLACE,
		[]byte{unix.AF_INET, bits, 0, 0, unix.RT_TABLE_LOCAL, unix.RTPROT_STATIC, unix.RT_SCOPE_HOST, unix.RTN_LOCAL},
		native(0),
		attribute(unix.RTA_DST, prefix[:]), attribute(unix.RTA_OIF, native(loopbackIndex)),
		attribute(unix.RTA_PREFSRC, ownAddress[:]))
}

// Attributes of the tproxy expression, from nf_tables.h.
const (
	tproxyFamily  = 1
	tproxyAddress = 2
	tproxyPort    = 3
)

// captureRule is this ruleset, as one transaction:
//
//	table ip sandpit { chain capture { type filter hook prerouting priority 0
//	  ip protocol tcp ip daddr != 127.0.0.0/8 ip daddr != OWN tproxy to ADDRESS:PORT } }
func captureRule(address [4]byte, port uint16) [][]byte {
	const table, chain = "sandpit", "capture"
	const protocolOffset, destinationOffset = 9, 16
	batch := []byte{unix.AF_UNSPEC, unix.NFNETLINK_V0, 0, unix.NFNL_SUBSYS_NFTABLES}
	create := func(kind uint16, attributes ...[]byte) []byte {
		return message(unix.NFNL_SUBSYS_NFTABLES<<8|kind, unix.NLM_F_CREATE,
			[]byte{unix.NFPROTO_IPV4, unix.NFNETLINK_V0, 0, 0}, slices.Concat(attributes...))
	}
	return [][]byte{
		message(unix.NFNL_MSG_BATCH_BEGIN, 0, batch),
		create(unix.NFT_MSG_NEWTABLE, text(unix.NFTA_TABLE_NAME, table)),
		create(unix.NFT_MSG_NEWCHAIN, text(unix.NFTA_CHAIN_TABLE, table), text(unix.NFTA_CHAIN_NAME, chain),
			text(unix.NFTA_CHAIN_TYPE, "filter"),
			nested(unix.NFTA_CHAIN_HOOK, number(unix.NFTA_HOOK_HOOKNUM, unix.NF_INET_PRE_ROUTING),
				number(unix.NFTA_HOOK_PRIORITY, 0))),
		create(unix.NFT_MSG_NEWRULE, text(unix.NFTA_RULE_TABLE, table), text(unix.NFTA_RULE_CHAIN, chain),
			nested(unix.NFTA_RULE_EXPRESSIONS,
				compareHeader(protocolOffset, unix.NFT_CMP_EQ, []byte{unix.IPPROTO_TCP}),
				compareHeader(destinationOffset, unix.NFT_CMP_NEQ, []byte{127}),
				compareHeader(destinationOffset, unix.NFT_CMP_NEQ, ownAddress[:]),
				immediate(unix.NFT_REG_1, address[:]),
				immediate(unix.NFT_REG_2, binary.BigEndian.AppendUint16(nil, port)),
				expression("tproxy", number(tproxyFamily, unix.NFPROTO_IPV4), number(tproxyAddress, unix.NFT_REG_1),
					number(tproxyPort, unix.NFT_REG_2)))),
		message(unix.NFNL_MSG_BATCH_END, 0, batch),
	}
}

func expression(name string, attributes ...[]byte) []byte {
	return nested(unix.NFTA_LIST_ELEM, text(unix.NFTA_EXPR_NAME, name), nested(unix.NFTA_EXPR_DATA, attributes...))
}

func immediate(register uint32, value []byte) []byte {
	return expression("immediate", number(unix.NFTA_IMMEDIATE_DREG, register),
		nested(unix.NFTA_IMMEDIATE_DATA, attribute(unix.NFTA_DATA_VALUE, value)))
}

func compareHeader(offset, operator uint32, value []byte) []byte {
	return slices.Concat(
		expression("payload", number(unix.NFTA_PAYLOAD_DREG, unix.NFT_REG_1),
			number(unix.NFTA_PAYLOAD_BASE, unix.NFT_PAYLOAD_NETWORK_HEADER),
			number(unix.NFTA_PAYLOAD_OFFSET, offset), number(unix.NFTA_PAYLOAD_LEN, uint32(len(value)))),
		expression("cmp", number(unix.NFTA_CMP_SREG, unix.NFT_REG_1), number(unix.NFTA_CMP_OP, operator),
			nested(unix.NFTA_CMP_DATA, attribute(unix.NFTA_DATA_VALUE, value))))
}
