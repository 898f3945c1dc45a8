// Package atomic has the file that the overlay adds to Go's sync/atomic.
package atomic

import _ "unsafe" // for go:linkname

//go:linkname axlePoint runtime.axlePoint
func axlePoint()
