package usm

import "github.com/axle/axle/cmd/axle/internal/probers/snmp/codec"

// A Refusal is why an agent reports that it cannot take a message. It is the number of a counter below usmStats.
type Refusal uint32

// The refusals of RFC 3414.
const (
	UnsupportedLevel Refusal = iota + 1
	NotInTimeWindow
	UnknownUser
	UnknownEngine
	WrongDigest
	DecryptionError
)

var usmStats = codec.OID{0x2b, 6, 1, 6, 3, 15, 1, 1}

// RefusalOf returns the refusal that the object in a report stands for, or 0.
func RefusalOf(name codec.OID) Refusal {
	if !name.Below(usmStats) || name[len(usmStats)] > byte(DecryptionError) {
		return 0
	}
	return Refusal(name[len(usmStats)])
}

// OID returns the object that a report of r names.
func (r Refusal) OID() codec.OID { return usmStats[:len(usmStats):len(usmStats)].Append(uint32(r), 0) }
