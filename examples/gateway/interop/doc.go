// Package interop tests packages http1 and websocket against other people's libraries, which the library's own module
// must not require. It has no code but its tests.
//
// The tests of npm's ws need node, and NODE_PATH must lead to that package. Without it they skip, or under CI=true fail.
package interop
