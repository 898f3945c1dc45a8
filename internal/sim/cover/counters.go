package cover

import (
	"debug/buildinfo"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"runtime/debug"
	"slices"
)

// Memory is that of a 64-bit, little-endian process which stands still.
type Memory interface {
	Get(address uintptr, b []byte) error
}

// Counters are the sums over the processes of one executable.
type Counters struct {
	start, end uint64 // of the counters in memory
	list       uint64 // the address of the slice of packages

	packages []pkg // in the order in which they register, which is always the same
	counts   map[function][]uint32
}

// registration is rtcov.CovMetaBlob.
type registration struct {
	Address           uint64
	Length            uint32
	_                 [16 + 4 + 16 + 8]byte // the hash, padding, the import path and an id
	Mode, Granularity uint8
	_                 [6]byte
}

type pkg struct {
	registration
	description []byte // its files, functions and blocks
}

// function is an index into the packages, and one into that package's functions.
type function struct{ pkg, index uint32 }

// modeSet is -covermode=set, whose counters are 0 or 1.
const modeSet = 1

// Open returns empty counters, or nil if the executable was built without -cover.
func Open(executable string) (*Counters, error) {
	info, err := buildinfo.ReadFile(executable)
	if err != nil || !slices.Contains(info.Settings, debug.BuildSetting{Key: "-cover", Value: "true"}) {
		return nil, err
	}
	file, err := elf.Open(executable)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }() // It was only read.
	symbols, err := file.Symbols()
	if err != nil {
		return nil, fmt.Errorf("it needs the symbols that -ldflags=-s leaves out: %w", err)
	}
	c := &Counters{counts: map[function][]uint32{}}
	wanted := map[string]*uint64{"runtime.covctrs": &c.start, "runtime.ecovctrs": &c.end, "internal/coverage/rtcov.Meta": &c.list}
	for _, s := range symbols {
		if address := wanted[s.Name]; address != nil {
			*address = s.Value
		}
	}
	if c.start == c.end || c.list == 0 {
		return nil, errors.New("it was built with -cover, but none of its packages is covered; name some with -coverpkg")
	}
	return c, nil
}

func load[T any](m Memory, address, count uint64) ([]T, error) {
	values := make([]T, count)
	b := make([]byte, binary.Size(values))
	if err := m.Get(uintptr(address), b); err != nil {
		return nil, err
	}
	_, err := binary.Decode(b, binary.LittleEndian, values)
	return values, err
}

// Add adds what a process has counted so far.
func (c *Counters) Add(m Memory) error {
	if err := c.learnPackages(m); err != nil {
		return err
	}
	words, err := load[uint32](m, c.start, (c.end-c.start)/4)
	if err != nil {
		return err
	}
	// A function that has run has its number of counters, its package and its index
	// in front of its counters. One that has not run is all zeros.
	const header = 3
	for len(words) > header {
		length := int(words[0])
		if length == 0 {
			words = words[1:]
			continue
		}
		if header+length > len(words) {
			return errors.New("the counters are not laid out as expected")
		}
		// Packages count from 1. Only those of the runtime, which cannot be covered, have other numbers.
		if index := words[1] - 1; index < uint32(len(c.packages)) {
			c.add(function{index, words[2]}, words[header:header+length])
		}
		words = words[header+length:]
	}
	return nil
}

// learnPackages may find only the first packages, in a process that ends while it starts.
func (c *Counters) learnPackages(m Memory) error {
	slice, err := load[uint64](m, c.list, 2)
	if err != nil {
		return err
	}
	registered, err := load[registration](m, slice[0], slice[1])
	if err != nil {
		return err
	}
	for i := len(c.packages); i < len(registered); i++ {
		description, err := load[byte](m, registered[i].Address, uint64(registered[i].Length))
		if err != nil {
			return err
		}
		c.packages = append(c.packages, pkg{registered[i], description})
	}
	return nil
}

func (c *Counters) add(f function, counts []uint32) {
	most := uint64(math.MaxUint32)
	if c.packages[f.pkg].Mode == modeSet {
		most = 1
	}
	if c.counts[f] == nil {
		c.counts[f] = make([]uint32, len(counts))
	}
	for i, sum := range c.counts[f] {
		c.counts[f][i] = uint32(min(uint64(sum)+uint64(counts[i]), most))
	}
}
