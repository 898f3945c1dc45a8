// Simtest runs go test so that the goroutines of a simulation replay exactly.
//
//	go run github.com/axle/axle/cmd/simtest [arguments of go test]
//
// It builds the tests with an overlay that it derives from the Go tree in use,
// which it never changes. The overlay lets package sim run one goroutine at a
// time, in an order that the seed decides. See docs/simulator/goroutines.md.
package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"

	"github.com/axle/axle/internal/sim/gotree"
	"github.com/axle/axle/internal/sim/gotree/goroutines"
)

func main() {
	signal.Notify(make(chan os.Signal, 1), os.Interrupt) // The go command gets it too, and ends first.
	err := run(os.Args[1:])
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		os.Exit(max(exit.ExitCode(), 1))
	} else if err != nil {
		fmt.Fprintln(os.Stderr, "simtest:", err)
		os.Exit(2)
	}
}

func run(args []string) error {
	if slices.ContainsFunc(args, func(arg string) bool { return isFlag(arg, "overlay") }) {
		return errors.New("-overlay cannot be given: go test takes only one, and simtest needs it")
	}
	chdir, args := splitChdir(args)
	tree, err := gotree.Find(chdir...)
	if err != nil {
		return err
	}
	folder, err := os.MkdirTemp("", "axle-simtest")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(folder) }() // It is temporary anyway.
	overlay, err := goroutines.Overlay.Write(tree, folder)
	if err != nil {
		return err
	}
	// A test binary knows its own module, but not the others of a workspace. If this
	// fails, go test fails too, and says why.
	modules, _ := tree.Command(slices.Concat([]string{"list"}, chdir, []string{"-m"})...).Output()
	cmd := tree.Command(slices.Concat([]string{"test"}, chdir, []string{"-overlay", overlay}, args)...)
	cmd.Env = append(cmd.Env, "AXLE_MODULES="+strings.Join(strings.Fields(string(modules)), " "))
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	return cmd.Run()
}

func isFlag(arg, name string) bool {
	given, _, _ := strings.Cut(arg, "=")
	return given == "-"+name || given == "--"+name
}

// splitChdir takes off the flag -C, which the go command wants first.
func splitChdir(args []string) (chdir, rest []string) {
	switch {
	case len(args) == 0 || !isFlag(args[0], "C"):
		return nil, args
	case len(args) == 1 || strings.Contains(args[0], "="):
		return args[:1], args[1:]
	default:
		return args[:2], args[2:]
	}
}
