package core

import (
	"cmp"
	"fmt"
	"reflect"
	"runtime"
	"slices"
	"strings"
)

// module is the import path that the library's functions begin with.
var module = strings.TrimSuffix(reflect.TypeFor[Loop]().PkgPath(), "/internal/core")

// A site is where the user's code called the library. Where the library acted on
// its own, as in accepting a connection, it has only the call, the innermost.
type site struct {
	call     string // such as "coro.Chan.Receive"
	function string // the caller
	file     string
	line     int
}

func (s site) String() string {
	if s.file == "" {
		return "the library, in " + s.call
	}
	return fmt.Sprintf("%s at %s:%d (%s)", s.call, s.file, s.line, s.function)
}

// A stack is the innermost calls of a goroutine. Unused places are zero.
type stack [48]uintptr

// siteCache saves symbolising a stack again, which is most of the cost of Debug.
type siteCache map[stack]*site

const mostCachedSites = 4096

func (c siteCache) callSite() *site {
	var pcs stack
	depth := runtime.Callers(2, pcs[:])
	s := c[pcs]
	if s == nil {
		if len(c) == mostCachedSites {
			clear(c)
		}
		s = new(siteOf(slices.Clone(pcs[:depth])))
		c[pcs] = s
	}
	return s
}

// siteOf finds the user's latest call of the library on a stack.
func siteOf(pcs []uintptr) site {
	var innermost, outermost string
	for _, f := range symbolise(pcs) {
		switch {
		case beginsLoopWork(f):
			return site{call: cmp.Or(innermost, "the loop")}
		case !isLibrary(f) && !isStandard(f):
			return site{call: outermost, function: f.Function, file: f.File, line: f.Line}
		case isLibrary(f) && !strings.HasPrefix(f.Function, module+"/internal/"):
			outermost = callName(f.Function)
			if innermost == "" || strings.HasPrefix(innermost, "coro.") || strings.HasPrefix(innermost, "axle.") {
				innermost = outermost // Whoever called those says more.
			}
		}
	}
	return site{call: innermost}
}

func symbolise(pcs []uintptr) []runtime.Frame {
	var all []runtime.Frame
	frames := runtime.CallersFrames(pcs)
	for more := len(pcs) > 0; more; {
		var f runtime.Frame
		f, more = frames.Next()
		all = append(all, f)
	}
	return all
}

// beginsLoopWork reports whether f is where a loop or a coroutine starts to call
// others: no frame beyond it has to do with them.
func beginsLoopWork(f runtime.Frame) bool {
	switch strings.TrimPrefix(f.Function, module) {
	case "/internal/core.(*Loop).turn", "/internal/core.(*Loop).shortTurn", "/internal/core.(*Loop).Close",
		"/coro.(*Co).run", "/coro.(*routine).run":
		return true
	}
	return false
}

// isLibrary tells the library from its users, among whom are the examples, the
// commands and the tests of this module.
func isLibrary(f runtime.Frame) bool {
	rest, ok := strings.CutPrefix(f.Function, module)
	if !ok || strings.HasSuffix(f.File, "_test.go") {
		return false
	}
	for _, user := range [...]string{"/examples/", "/cmd/"} {
		if strings.HasPrefix(rest, user) {
			return false
		}
	}
	return strings.HasPrefix(rest, ".") || strings.HasPrefix(rest, "/")
}

// isStandard reports whether f is in a package of Go's that may stand between
// the user and a stream, as bufio does.
func isStandard(f runtime.Frame) bool {
	for _, prefix := range [...]string{"bufio.", "crypto/", "encoding/", "fmt.", "io.", "net.", "net/", "runtime."} {
		if strings.HasPrefix(f.Function, prefix) {
			return true
		}
	}
	return false
}

var plainName = strings.NewReplacer("(*", "", ")", "", "[...]", "", "-fm", "")

// callName turns "host/axle/coro.(*Chan[...]).Send" into "coro.Chan.Send".
func callName(function string) string {
	return plainName.Replace(function[strings.LastIndexByte(function, '/')+1:])
}
