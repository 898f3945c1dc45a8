package testserver

import (
	"bytes"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
)

// namespaceVariable holds, in a child process, the network namespace that its parent is in.
const namespaceVariable = "AXLE_TEST_OUTER_NAMESPACE"

// A NamedT is a T that is a test of its own, as *testing.T is.
type NamedT interface {
	T
	Name() string
	Logf(format string, args ...any)
}

// A Namespace is a network that one test has to itself. At first it has only
// loopback, and the kernel's defaults, which allow no ping sockets.
type Namespace struct{ t T }

// InNamespace runs the calling test again, alone in a child process that has a
// new network namespace and mounts of its own. In the child it returns that namespace. In the parent
// it fails the test if the child's failed, and returns nil:
//
//	ns := testserver.InNamespace(t)
//	if ns == nil {
//		return
//	}
//
// It needs root on Linux. Without that it skips the test, or under CI=true fails it.
func InNamespace(t NamedT) *Namespace {
	t.Helper()
	current, err := os.Readlink("/proc/self/ns/net")
	if err != nil || unprivileged(os.Geteuid()) {
		unavailable(t, "a network namespace needs root on Linux")
	}
	if outer := os.Getenv(namespaceVariable); outer != "" && outer != current {
		ns := &Namespace{t}
		ns.Run("ip", "link", "set", "lo", "up")
		return ns
	}
	runAgain(t, namespaceVariable+"="+current)
	return nil
}

func runAgain(t NamedT, variable string) {
	t.Helper()
	program, err := os.Executable()
	check(t, err)
	pattern := "^" + strings.ReplaceAll(regexp.QuoteMeta(t.Name()), "/", "$/^") + "$"
	cmd := exec.Command(program, "-test.v", "-test.run", pattern)
	var output bytes.Buffer
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), variable), &output, &output
	isolate(cmd)

	runtime.LockOSThread() // The child ends with the thread that started it.
	defer runtime.UnlockOSThread()
	if err := cmd.Start(); err != nil {
		unavailable(t, "make a network namespace: "+err.Error())
	}
	switch err := cmd.Wait(); {
	case err == nil && strings.Contains(output.String(), "--- PASS: "+t.Name()+" "):
		t.Logf("in its namespace:\n%s", &output)
	case err == nil && strings.Contains(output.String(), "--- SKIP: "+t.Name()+" "):
		t.Skipf("in its namespace:\n%s", &output)
	default:
		t.Fatalf("in its namespace: %v\n%s", err, &output)
	}
}

// Run runs an installed program, such as ip or nft, and returns what it printed.
func (n *Namespace) Run(program string, args ...string) string {
	n.t.Helper()
	output, err := exec.Command(Program(n.t, program), args...).CombinedOutput()
	if err != nil {
		n.t.Fatalf("testserver: %s %s: %v\n%s", program, strings.Join(args, " "), err, output)
	}
	return string(output)
}

// Sysctl sets one of the namespace's own settings. Its name is that under
// "net.", such as "ipv4.ping_group_range".
func (n *Namespace) Sysctl(name, value string) {
	n.t.Helper()
	check(n.t, os.WriteFile("/proc/sys/net/"+strings.ReplaceAll(name, ".", "/"), []byte(value), 0))
}

// AllowPingSockets lets every user open ICMP datagram sockets.
func (n *Namespace) AllowPingSockets() {
	n.t.Helper()
	n.Sysctl("ipv4.ping_group_range", "0 65535")
}

// DropRoot makes the test's process that of the user nobody, for good.
func (n *Namespace) DropRoot() {
	n.t.Helper()
	check(n.t, become(serverAccount(n.t)))
}
