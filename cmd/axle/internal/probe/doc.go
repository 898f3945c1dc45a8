// Package probe says what a prober is (Kind), what it is given (Env and Run)
// and what it gives (Result), and runs one probe of one target. It knows no
// protocol: those are under probers. When to run a probe, and what to do with
// its Result, is for the engine to decide.
package probe
