// Package abi declares what the overlay uses of Go's internal/abi.
package abi

// The addresses of a function's code.
var FuncPCABI0, FuncPCABIInternal func(f any) uintptr
