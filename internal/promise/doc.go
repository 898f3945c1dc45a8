// Package promise holds the tests of what the project promises its users as a
// whole: an API that only grows, a library that brings in no dependencies, and
// a manual whose code compiles and whose links lead somewhere.
package promise
