package main

import (
	"crypto/rand"
	"crypto/rsa"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
)

// The probers' tests of old devices set the same for themselves.
func TestCommandAcceptsOldCertificates(t *testing.T) {
	if _, err := rsa.GenerateKey(rand.Reader, 768); err != nil {
		t.Error(err)
	}
	info, _ := debug.ReadBuildInfo()
	if !slices.ContainsFunc(info.Settings, func(s debug.BuildSetting) bool {
		return s.Key == "DefaultGODEBUG" && strings.Contains(s.Value, "x509negativeserial=1")
	}) {
		t.Errorf("the build's settings are %v", info.Settings)
	}
}
