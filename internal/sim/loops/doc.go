// Package loops is the driver of a simulated loop. It turns the state of the
// simulated kernel's sockets into completions.
//
// A use that the seam forbids panics, so that a mistake which a kernel would
// forgive is found.
package loops
