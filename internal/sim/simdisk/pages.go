package simdisk

import "iter"

// PageSize is the unit in which files take up space, and in which they grow.
const PageSize = 4096

// pages holds a file's bytes by page number. A page that is absent is a hole. A
// page that is present takes up space, and has zeros beyond its length, so space
// that is only reserved costs no memory.
type pages map[int64][]byte

// split cuts a range at every multiple of unit, and yields offsets and lengths.
func split(offset, length, unit int64) iter.Seq2[int64, int64] {
	return func(yield func(int64, int64) bool) {
		for at, end := offset, offset+length; at < end; {
			n := min(end-at, unit-at%unit)
			if !yield(at, n) {
				return
			}
			at += n
		}
	}
}

// part returns b[from:from+n], or as much of that as b has.
func part(b []byte, from, n int64) []byte {
	size := int64(len(b))
	return b[min(from, size):min(from+n, size)]
}

// stored returns the bytes of a range within one page. Those that are missing at
// the end are zeros.
func (p pages) stored(offset, length int64) []byte {
	return part(p[offset/PageSize], offset%PageSize, length)
}

func (p pages) read(b []byte, offset int64) {
	for at, n := range split(offset, int64(len(b)), PageSize) {
		to := b[at-offset:][:n]
		clear(to[copy(to, p.stored(at, n)):])
	}
}

// put fills a range within one page with data, and then with zeros.
func (p pages) put(offset, length int64, data []byte) {
	page, from := p[offset/PageSize], offset%PageSize
	if short := int(from) + len(data) - len(page); short > 0 && len(data) > 0 {
		page = append(page, make([]byte, short)...)
	}
	to := part(page, from, length)
	clear(to[copy(to, data):])
	p[offset/PageSize] = page
}

func (p pages) has(offset int64) bool {
	_, ok := p[offset/PageSize]
	return ok
}

// discard makes a hole, and returns what was there.
func (p pages) discard(from, to int64) (was []piece) {
	for number, page := range p { // in any order
		start, end := max(number*PageSize, from), min((number+1)*PageSize, to)
		switch {
		case end-start == PageSize:
			was = append(was, piece{start, PageSize, page})
			delete(p, number)
		case end > start:
			was = append(was, p.save(start, end-start))
			p.put(start, end-start, nil)
		}
	}
	return was
}

// piece is what a range within one page once held: data, and then zeros.
type piece struct {
	offset, length int64
	data           []byte
}

func (p pages) save(offset, length int64) piece {
	return piece{offset, length, append([]byte(nil), p.stored(offset, length)...)}
}
