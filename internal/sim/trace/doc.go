// Package trace is the record of a simulated run. It condenses every event into
// a digest, describes the last events for the report of a failure, and prepares
// what package timeline draws.
package trace
