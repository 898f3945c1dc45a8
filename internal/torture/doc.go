// Package torture holds the tests that try to break the runtime as a whole. One
// workload, which checks its own invariants, runs under every fault of the
// simulator and, as a soak, on the real drivers. A differential test holds the
// simulator to what the real drivers do. docs/simulator/simulation.md has the commands.
package torture
