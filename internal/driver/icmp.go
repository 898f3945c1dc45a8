package driver

import "encoding/binary"

// ICMPHeader is the length of the shortest ICMP message.
const ICMPHeader = 8

// SetChecksum fills in the checksum of an ICMP message for IPv4. For IPv6 only
// the kernel can, since the sum covers the addresses.
func SetChecksum(message []byte) {
	message[2], message[3] = 0, 0
	binary.BigEndian.PutUint16(message[2:], checksum(message))
}

// UnwrapICMP4 returns the message in a packet from a raw IPv4 socket, and false
// if that is damaged. Raw sockets get packets before the kernel checks them.
func UnwrapICMP4(packet []byte) ([]byte, bool) {
	if len(packet) == 0 {
		return nil, false
	}
	message := packet[min(4*int(packet[0]&0xf), len(packet)):]
	return message, len(message) >= ICMPHeader && checksum(message) == 0
}

// checksum is that of RFC 1071.
func checksum(b []byte) uint16 {
	var sum uint32
	for ; len(b) > 1; b = b[2:] {
		sum += uint32(binary.BigEndian.Uint16(b))
	}
	if len(b) == 1 {
		sum += uint32(b[0]) << 8
	}
	sum = sum>>16 + sum&0xffff
	return ^uint16(sum + sum>>16)
}
