package cover

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
)

const formatVersion = 1

// onlyEmptyString is a table of strings: their number, and the length of each.
var onlyEmptyString = []byte{1, 0}

// Write adds a file of descriptions and a file of counters to a directory.
func (c *Counters) Write(directory string) error {
	if len(c.packages) == 0 {
		return nil
	}
	h := fnv.New128a()
	for _, p := range c.packages {
		h.Write(p.description)
		h.Write([]byte{p.Mode, p.Granularity})
	}
	id := h.Sum(nil)
	return errors.Join(
		os.WriteFile(filepath.Join(directory, fmt.Sprintf("covmeta.%x", id)), c.descriptionFile(id), 0o666),
		os.WriteFile(filepath.Join(directory, fmt.Sprintf("covcounters.%x.%d.%d", id, os.Getpid(), rand.Int64())), c.counterFile(id), 0o666))
}

func words[T uint32 | uint64](values ...T) []byte {
	b, _ := binary.Append(nil, binary.LittleEndian, values) // Their size is fixed.
	return b
}

// descriptionFile has a header, each package's offset and length, a table of
// strings, and the packages.
func (c *Counters) descriptionFile(id []byte) []byte {
	const headerSize = 56
	stringsAt := headerSize + 16*len(c.packages)
	start := uint64(stringsAt + len(onlyEmptyString))
	var offsets, lengths []uint64
	var body []byte
	for _, p := range c.packages {
		offsets, lengths = append(offsets, start+uint64(len(body))), append(lengths, uint64(len(p.description)))
		body = append(body, p.description...)
	}
	return slices.Concat(
		[]byte("\x00cvm"), words[uint32](formatVersion), words(start+uint64(len(body)), uint64(len(c.packages))), id,
		words(uint32(stringsAt), uint32(len(onlyEmptyString))), []byte{c.packages[0].Mode, c.packages[0].Granularity, 7: 0},
		words(offsets...), words(lengths...), onlyEmptyString, body)
}

// counterFile has a header, one segment and a footer.
func (c *Counters) counterFile(id []byte) []byte {
	const fixedWidth, segments = 1, 1
	magic := []byte("\x00cwm")
	noArguments := []byte{0, 0} // their number, and padding
	var functions []uint32
	for f, counts := range c.counts { // in any order
		functions = append(append(functions, uint32(len(counts)), f.pkg, f.index), counts...)
	}
	return slices.Concat(
		magic, words[uint32](formatVersion), id, []byte{fixedWidth, 7: 0},
		words(uint64(len(c.counts))), words(uint32(len(onlyEmptyString)), uint32(len(noArguments))),
		onlyEmptyString, noArguments, words(functions...),
		magic, words[uint32](0, segments, 0))
}
