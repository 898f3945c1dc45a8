package main

import (
	"bufio"
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/axle/axle/internal/testserver"
)

//go:embed native
var nativeSources embed.FS

// A native is a peer in another language, whose program is in the folder native.
//
// Given "echo PORT", it serves echoes on loopback. Given "rearm LIVE N", it arms so
// many timers and prints 0. Then, for each byte of input, it cancels N of them and arms
// them anew, and prints how many of those were pending. "version" prints its library's.
type native struct {
	name     string
	build    []string // a command that leaves the program as release/peer
	needs    string   // a file that one of Debian's packages installs
	packages string
	optional bool // even in CI
}

const debianCrates = "/usr/share/cargo/registry"

var (
	cFloor = native{name: "C, the floor", build: strings.Fields("cc -O2 -Wall -o release/peer floor.c")}
	libuv  = native{
		name: "libuv", needs: "/usr/include/uv.h", packages: "libuv1-dev",
		build: strings.Fields("cc -O2 -Wall -o release/peer libuv.c -luv"),
	}
	asio = native{
		name: "Boost.Asio", needs: "/usr/include/boost/asio.hpp", packages: "libboost-dev and g++",
		build: strings.Fields("c++ -std=c++17 -O2 -DNDEBUG -pthread -o release/peer asio.cpp"),
	}
	tokio = native{
		name: "tokio", needs: debianCrates + "/tokio-1.24.2", packages: "librust-tokio-dev 1.24.2 and cargo", optional: true,
		build: strings.Fields("cargo build --release --offline --manifest-path tokio/Cargo.toml --target-dir . " +
			`--config source.crates-io.replace-with="debian" --config source.debian.directory="` + debianCrates + `"`),
	}
)

// program builds the peer, unless it has been built from the same sources before.
func (n native) program(b *bench) string {
	n.skipIfMissing(b)
	path, err := filepath.Abs(fmt.Sprintf("../dist/bench/native-%.8x", n.fingerprint(b)))
	b.check(err)
	if _, err := os.Stat(path); err == nil {
		return path
	}
	dir := scratchFolder(b)
	b.check(os.CopyFS(dir, nativeSources))
	dir = filepath.Join(dir, "native")
	b.check(os.Mkdir(filepath.Join(dir, "release"), 0o755))
	cmd := exec.Command(testserver.Program(b, n.build[0]), n.build[1:]...)
	cmd.Dir = dir
	if output, err := cmd.CombinedOutput(); err != nil {
		b.Fatalf("build %s: %v\n%s", n.name, err, output)
	}
	built, err := os.ReadFile(filepath.Join(dir, "release", "peer"))
	b.check(err)
	b.check(os.MkdirAll(filepath.Dir(path), 0o755))
	b.check(os.WriteFile(path, built, 0o755))
	return path
}

func (n native) skipIfMissing(b *bench) {
	if _, err := os.Stat(n.needs); n.needs == "" || err == nil {
		return
	}
	if os.Getenv("CI") == "true" && !n.optional {
		b.Fatalf("there is no %s; install %s", n.needs, n.packages)
	}
	b.Skipf("it needs %s", n.packages)
}

func (n native) fingerprint(b *bench) []byte {
	sum := sha256.New()
	fmt.Fprint(sum, n.build)
	b.check(fs.WalkDir(nativeSources, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := nativeSources.ReadFile(path)
		sum.Write(text)
		return err
	}))
	return sum.Sum(nil)
}

// rearm is the side of a row that cancels timers and arms them anew. Its note is the
// version of the library.
func (n native) rearm(live int) side {
	return func(b *bench) func() sample {
		live, operations := timerSizes(b, live, timerSlice)
		program := n.program(b)
		version, err := exec.Command(program, "version").Output()
		b.check(err)

		output, theirs, err := os.Pipe()
		b.check(err)
		cmd := exec.Command(program, "rearm", strconv.Itoa(live), strconv.Itoa(operations))
		cmd.Stdout, cmd.Stderr = theirs, os.Stderr
		p, lines := b.start(cmd), bufio.NewScanner(output)
		b.check(theirs.Close())
		expect := func(count int) {
			if !lines.Scan() || lines.Text() != strconv.Itoa(count) {
				b.Fatalf("%s answered %q, want %d", n.name, lines.Text(), count)
			}
		}
		expect(0)
		return func() sample {
			measured := b.cpuOf(p.pid, func() int {
				_, err := p.stdin.Write([]byte{0})
				b.check(err)
				expect(operations)
				return operations
			})
			measured.Note = "version " + strings.TrimSpace(string(version))
			return measured
		}
	}
}
