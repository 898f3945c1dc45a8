// Package abi declares what the overlay uses of Go's internal/abi.
package abi

// The addresses of a function's code.
var (
	FuncPCABI0        func(f any) uintptr
	FuncPCABIInternal func(f any) uintptr
)
