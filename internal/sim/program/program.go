package program

import "errors"

// ErrUnsupported is what Build returns on a system that cannot run programs.
var ErrUnsupported = errors.New("programs run in the simulator only on Linux, on amd64 and arm64")

// Executable is a program that has been built.
type Executable struct {
	Path      string
	Name      string
	Dir       string // where go build ran
	GOROOT    string
	GoVersion string
	Race      bool
}

// Options say how a process is started.
type Options struct {
	Args, Env []string
	Dir       string
	// Find returns the process on the same host that has the id, or nil.
	Find func(pid int) *Process
	// Lacks is told of what the program asks for and the simulator does not have.
	Lacks func(what string)
	// Ended is called when the process ends.
	Ended func(End)
}

// End is how a process ended.
type End struct {
	Status int  // 128+n after signal n
	Power  bool // its host crashed
	// Err is set if the fault is the simulator's or the machine's, not the program's.
	Err error
}
