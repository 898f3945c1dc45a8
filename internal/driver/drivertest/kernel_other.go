//go:build !linux

package drivertest

var kernelTests []test
