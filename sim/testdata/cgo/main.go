// Command cgo cannot be simulated.
package main

// int one(void) { return 1; }
import "C"

func main() { println(C.one()) }
