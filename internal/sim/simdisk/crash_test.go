package simdisk

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

type quietHost struct{ faults Faults }

func (h quietHost) DiskFaults() Faults                 { return h.faults }
func (quietHost) Now() time.Time                       { return time.Unix(1e9, 0) }
func (quietHost) Pause(time.Duration, <-chan struct{}) {}
func (quietHost) NoteDisk(Call)                        {}

func newDisk(seed uint64) *Disk { return New(quietHost{}, rand.New(rand.NewPCG(seed, 0))) }

func succeed(errs ...error) {
	if err := errors.Join(errs...); err != nil {
		panic(err)
	}
}

func must[T any](v T, err error) T {
	succeed(err)
	return v
}

func at(name string) Path { return Path{Name: name} }

func open(v *View, name string) *File {
	return must(v.Open(at(name), Mode{Write: true, Create: true, Perm: 0o644}))
}

func write(f *File, b []byte, offset int64) {
	_, _, err := f.Write(b, offset)
	succeed(err)
}

func readAll(f *File) []byte {
	b := make([]byte, must(f.Stat()).Size)
	return b[:must(f.Read(b, 0))]
}

// memory is a mirror to which a test stores as a program would.
type memory struct{ bytes []byte }

func (m *memory) Read(b []byte, offset int64)         { copy(b, m.bytes[offset:]) }
func (m *memory) Resize(size int64)                   { m.bytes = resized(m.bytes, size) }
func (m *memory) NextData(offset int64) (int64, bool) { return offset, true }
func (m *memory) Close()                              {}

func (m *memory) Write(b []byte, offset int64) {
	if len(b) > 0 {
		m.Resize(max(int64(len(m.bytes)), offset+int64(len(b))))
		copy(m.bytes[offset:], b)
	}
}

func resized(b []byte, size int64) []byte {
	c := make([]byte, size)
	copy(c, b)
	return c
}

// edit makes one change both to a file and to a plain copy of its bytes. It returns
// the copy's new state, and the sizes that the file had on the way.
func edit(r *rand.Rand, f *File, mapped *memory, plain []byte) (_ []byte, sizes []int64) {
	size := int64(len(plain))
	offset, length := r.Int64N(size+600), 1+r.Int64N([]int64{8, 700, 9000}[r.IntN(3)])
	data := bytes.Repeat([]byte{byte(1 + r.IntN(255))}, int(length))
	plain = slices.Clone(plain)
	switch op := r.IntN(10); {
	case op == 0:
		succeed(f.Truncate(offset))
		plain = resized(plain, offset)
	case op == 1:
		succeed(f.Allocate(offset, length, false))
		plain = resized(plain, max(size, offset+length))
	case op == 2:
		succeed(f.Punch(offset, length))
		clear(part(plain, offset, length))
	case op < 5 && mapped != nil:
		copy(part(mapped.bytes, offset, length), data)
		copy(part(plain, offset, length), data)
	default:
		write(f, data, offset)
		plain = resized(plain, max(size, offset+length))
		copy(plain[offset:], data)
		for at, n := range split(offset, length, PageSize) {
			sizes = append(sizes, max(size, at+n))
		}
	}
	return plain, append(sizes, int64(len(plain)))
}

func TestEachSectorAndTheSizeSurviveAsTheyOnceWere(t *testing.T) {
	for seed := range uint64(1500) {
		d, r := newDisk(seed), rand.New(rand.NewPCG(seed, 1))
		f := open(d.View(), "f")
		var mapped *memory
		if seed%2 == 0 {
			mapped = must(f.Map(func() Mirror { return &memory{} })).(*memory)
			f.AllowStores()
		}
		succeed(f.Sync(All))
		past, sizes := [][]byte{nil}, []int64{0}
		for range 20 {
			plain, passed := edit(r, f, mapped, past[len(past)-1])
			past, sizes = append(past, plain), append(sizes, passed...)
			if r.IntN(4) == 0 && !bytes.Equal(readAll(f), plain) || mapped != nil && !bytes.Equal(mapped.bytes, plain) {
				t.Fatalf("seed %d: the file or its mirror differs from what was written", seed)
			}
			if r.IntN(10) == 0 {
				succeed(f.Sync(Data))
				past, sizes = [][]byte{plain}, []int64{int64(len(plain))}
			}
		}
		d.Crash(func() {})
		left := readAll(open(d.View(), "f"))
		if !slices.Contains(sizes, int64(len(left))) {
			t.Fatalf("seed %d: the size is %d, and was only ever one of %v", seed, len(left), sizes)
		}
		for at, n := range split(0, int64(len(left)), sector) {
			if !slices.ContainsFunc(past, func(b []byte) bool { return bytes.Equal(resized(part(b, at, n), n), left[at:][:n]) }) {
				t.Fatalf("seed %d: the sector at %d was never as it is now", seed, at)
			}
		}
		succeed(d.View().Unlink(at("f")))
		d.Crash(func() {})
		if len(d.top.entries) == 0 && d.used != 0 {
			t.Fatalf("seed %d: an empty disk uses %d bytes", seed, d.used)
		}
	}
}

// names lists every file below a directory.
func names(v *View, directory string) (all []string) {
	for _, e := range must(tree{v}.ReadDir(directory)) {
		if name := strings.TrimPrefix(directory+"/"+e.Name(), "./"); e.IsDir() {
			all = append(all, names(v, name)...)
		} else {
			all = append(all, name)
		}
	}
	return all
}

func TestWhichNamesSurvive(t *testing.T) {
	directories := func(v *View) { succeed(v.MkdirAll("a/b", 0o755), v.MkdirAll("c/d", 0o755)) }
	settled := func(v *View) *File {
		directories(v)
		f := open(v, "a/b/f")
		succeed(v.SyncAll())
		return f
	}
	for name, test := range map[string]struct {
		do   func(*View)
		want string
	}{
		"POSIX's fsync keeps no name": {func(v *View) { directories(v); succeed(open(v, "a/b/f").Sync(posix)) }, ",a/b/f"},
		"fdatasync keeps a new name":  {func(v *View) { directories(v); succeed(open(v, "a/b/f").Sync(Data)) }, "a/b/f"},
		"fdatasync keeps no rename": {func(v *View) {
			f := settled(v)
			succeed(v.Rename(at("a/b/f"), at("g"), true), f.Sync(Data))
		}, "a/b/f,g"},
		"fsync keeps a rename": {func(v *View) {
			f := settled(v)
			succeed(v.Rename(at("a/b/f"), at("g"), true), f.Sync(All))
		}, "g"},
		"a rename into a new directory loses no file": {func(v *View) {
			settled(v)
			succeed(v.MkdirAll("c/d/e", 0o755), v.Rename(at("a/b/f"), at("c/d/e/f"), true))
		}, "a/b/f,c/d/e/f"},
		"a link and an unlink lose no file": {func(v *View) {
			settled(v)
			succeed(v.Link(at("a/b/f"), at("c/d/f")), v.Unlink(at("a/b/f")))
		}, "a/b/f,a/b/f c/d/f,c/d/f"},
		"no directory ends up inside itself": {func(v *View) {
			settled(v)
			succeed(v.Rename(at("a/b"), at("c/d/b"), true), v.MkdirAll("c/d/b/x", 0o755), v.Rename(at("a"), at("c/d/b/x/a"), true))
		}, "a/b/f,c/d/b/f"},
	} {
		seen := map[string]bool{}
		for seed := range uint64(200) {
			d := newDisk(seed)
			test.do(d.View())
			d.Crash(func() {})
			seen[strings.Join(names(d.View(), "."), " ")] = true
		}
		if got := strings.Join(slices.Sorted(maps.Keys(seen)), ","); got != test.want {
			t.Errorf("%s: crashes leave %q, want %q", name, got, test.want)
		}
	}
}

func TestOnlyFsyncKeepsAMode(t *testing.T) {
	for reach, want := range map[Reach][]fs.FileMode{Data: {0o600, 0o644}, All: {0o600}} {
		seen := map[fs.FileMode]bool{}
		for seed := range uint64(30) {
			d := newDisk(seed)
			f := open(d.View(), "f")
			succeed(f.Sync(All), f.Chmod(0o600), f.Sync(reach))
			d.Crash(func() {})
			seen[must(d.View().Stat(at("f"))).Mode] = true
		}
		if got := slices.Sorted(maps.Keys(seen)); !slices.Equal(got, want) {
			t.Errorf("reach %d: the modes are %v, want %v", reach, got, want)
		}
	}
}

func TestHolesTakeNoSpaceAndReservedSpaceIsKept(t *testing.T) {
	v := New(quietHost{Faults{Size: 4 * PageSize}}, rand.New(rand.NewPCG(1, 0))).View()
	sparse, reserved := open(v, "sparse"), open(v, "reserved")
	succeed(sparse.Truncate(10<<30), reserved.Allocate(0, 3*PageSize, false))
	if n, _, err := sparse.Write(make([]byte, 2*PageSize), 1<<30); n != PageSize || !errors.Is(err, syscall.ENOSPC) {
		t.Errorf("a write of two pages, with room for one: %d, %v", n, err)
	}
	write(reserved, make([]byte, 3*PageSize), 0)
	succeed(v.Unlink(at("reserved")), reserved.Close(), sparse.Punch(1<<30, PageSize))
	if size, free, _ := v.Space(); free != size {
		t.Errorf("%d of %d bytes are free", free, size)
	}
}

// BenchmarkWriteAheadLog does as etcd does with each segment of its log.
func BenchmarkWriteAheadLog(b *testing.B) {
	v, record := newDisk(1).View(), make([]byte, 200)
	for b.Loop() {
		f := open(v, "log")
		succeed(f.Allocate(0, 64e6, false))
		for i := range int64(1000) {
			write(f, record, i*200)
			succeed(f.Sync(Data))
		}
		succeed(v.Unlink(at("log")), f.Close())
	}
}
