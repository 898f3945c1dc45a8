// Package probe runs one probe of one target: a dialogue, an HTTP request or a
// reading of sensors. When to run it, and what to do with the Result, is for
// the caller to decide.
package probe
