// Package fakeagent is an SNMP agent for the demo, tests and benchmarks. It serves
// a fixed set of objects, whose counters may grow with time, in versions 1, 2c and 3.
package fakeagent

import (
	"bytes"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/cmd/axle/internal/probers/snmp/codec"
	"github.com/axle/axle/cmd/axle/internal/probers/snmp/usm"
	"github.com/axle/axle/port"
)

// An Object is a name with its value.
type Object struct {
	codec.Binding
	PerSecond uint64 // by which a counter or TimeTicks grows
}

// At returns the object's value when the agent has run for some time. It may use room.
func (o *Object) At(uptime time.Duration, room []byte) codec.Value {
	if o.PerSecond == 0 {
		return o.Value
	}
	n := uint64(o.Int()) + o.PerSecond*uint64(uptime.Milliseconds())/1000
	if o.Type != codec.Counter64 {
		n &= math.MaxUint32
	}
	return codec.Value{Type: o.Type, Data: codec.AppendUint(room[:0], n)}
}

// Sort puts objects in the order that an Agent needs. Of two with one name it keeps the first.
func Sort(objects []Object) []Object {
	slices.SortStableFunc(objects, func(a, b Object) int { return codec.Compare(a.Name, b.Name) })
	return slices.CompactFunc(objects, func(a, b Object) bool { return bytes.Equal(a.Name, b.Name) })
}

// An Agent answers requests. It is for one goroutine at a time.
type Agent struct {
	Objects   []Object // sorted; agents may share them
	Community string
	Started   time.Time

	// Version 3 is ignored without a User.
	User     *usm.User
	EngineID []byte
	Boots    int32

	// Tamper, if set, may change each response before it is encoded, or return false to have none sent.
	Tamper func(request, response *codec.Message) bool

	keys              *usm.Keys
	request, response codec.Message
	numbers           [][9]byte
}

// Listen serves a UDP address on a loop.
func (a *Agent) Listen(loop *axle.Loop, address string) (*port.Port, error) {
	var answer []byte
	listener, err := port.Listen(loop, "udp", address, func(e port.Event) bool {
		if e.Kind != port.Read {
			return false
		}
		answer = a.Answer(answer[:0], e.Port.Data(), loop.Now())
		if len(answer) > 0 {
			_, _ = e.Port.WriteToAddrPort(answer, e.From) // a datagram may be lost
		}
		return false
	}, port.Options{})
	if err != nil {
		return nil, err
	}
	return listener, listener.SetReceiving(true)
}

// Answer appends the answer to a message, which it may overwrite. As real agents do, it ignores a wrong community.
func (a *Agent) Answer(b, message []byte, now time.Time) []byte {
	request, response, uptime := &a.request, &a.response, now.Sub(a.Started)
	ciphertext, err := request.Decode(message)
	secure := request.Version == codec.V3
	if err != nil || secure && a.User == nil || !secure && string(request.Community) != a.Community {
		return b
	}
	var refusal usm.Refusal
	if secure {
		refusal = a.admit(message, ciphertext, uptime)
	}
	*response = codec.Message{
		Version: request.Version, Community: request.Community, Scope: request.Scope,
		Header: codec.Header{ID: request.Header.ID, Flags: request.Header.Flags &^ codec.Reportable, Boots: a.Boots, Time: int32(uptime / time.Second)},
		PDU:    codec.PDU{Type: codec.Response, ID: request.PDU.ID, Bindings: response.PDU.Bindings[:0]},
	}
	if refusal != 0 {
		a.report(refusal)
	} else {
		a.respond(uptime)
	}
	switch {
	case a.Tamper != nil && !a.Tamper(request, response):
		return b
	case secure:
		return a.keys.Seal(b, response)
	}
	return response.Append(b, nil)
}

// admit applies the checks of RFC 3414, in its order.
func (a *Agent) admit(message, ciphertext []byte, uptime time.Duration) usm.Refusal {
	const window = 150 * time.Second
	if a.keys == nil || !bytes.Equal(a.keys.EngineID, a.EngineID) {
		a.keys, _ = a.User.Localise(a.EngineID, 0) // fails only for a key of the wrong size
	}
	h := &a.request.Header
	switch {
	case !bytes.Equal(h.EngineID, a.EngineID):
		return usm.UnknownEngine
	case string(h.User) != a.User.Name:
		return usm.UnknownUser
	case h.Flags&^codec.Reportable != a.User.Level():
		return usm.UnsupportedLevel
	}
	switch err := a.keys.Open(message, &a.request, ciphertext); {
	case errors.Is(err, usm.ErrDigest):
		return usm.WrongDigest
	case err != nil:
		return usm.DecryptionError
	case h.Flags&codec.Signed != 0 && (h.Boots != a.Boots || (uptime-time.Duration(h.Time)*time.Second).Abs() > window):
		return usm.NotInTimeWindow
	}
	return 0
}

func (a *Agent) report(refusal usm.Refusal) {
	r := &a.response
	r.Header.Flags, r.PDU.Type = 0, codec.Report
	r.PDU.Bindings = append(r.PDU.Bindings, codec.Binding{Name: refusal.OID(), Value: Unsigned(codec.Counter32, 1)})
	if refusal == usm.NotInTimeWindow {
		r.Header.Flags = codec.Signed
	}
}

// respond repeats only the first binding of a GetBulk, which is all that a walk has.
func (a *Agent) respond(uptime time.Duration) {
	const mostRepetitions = 100
	request, response := &a.request.PDU, &a.response.PDU
	a.numbers = a.numbers[:0]
	for i, asked := range request.Bindings {
		place, found := slices.BinarySearchFunc(a.Objects, asked.Name, func(o Object, name codec.OID) int { return codec.Compare(o.Name, name) })
		if found && request.Type != codec.Get {
			place++
		}
		switch {
		case request.Type == codec.GetBulk:
			end := place + min(int(request.Index), mostRepetitions)
			for name := asked.Name; place < end && a.add(place, name, uptime); place++ {
				name = a.Objects[place].Name
			}
			return
		case request.Type == codec.Get && !found:
			response.Bindings = append(response.Bindings, codec.Binding{Name: asked.Name, Value: codec.Value{Type: codec.NoSuchObject}})
		default:
			a.add(place, asked.Name, uptime)
		}
		if a.request.Version == codec.V1 && response.Bindings[i].Absent() {
			response.Status, response.Index, response.Bindings = codec.NoSuchName, int32(i+1), append(response.Bindings[:0], request.Bindings...)
			return
		}
	}
}

// add adds an object to the response, or else the end of the MIB after previous, and returns false.
func (a *Agent) add(place int, previous codec.OID, uptime time.Duration) bool {
	b := codec.Binding{Name: previous, Value: codec.Value{Type: codec.EndOfMIBView}}
	if place < len(a.Objects) {
		a.numbers = append(a.numbers, [9]byte{})
		b = codec.Binding{Name: a.Objects[place].Name, Value: a.Objects[place].At(uptime, a.numbers[len(a.numbers)-1][:])}
	}
	a.response.PDU.Bindings = append(a.response.PDU.Bindings, b)
	return place < len(a.Objects)
}
