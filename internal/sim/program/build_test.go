//go:build linux && (amd64 || arm64)

package program

import (
	"slices"
	"testing"

	"github.com/axle/axle/internal/sim/gotree/programs"
)

func TestUsersCompilerFlagsAreKept(t *testing.T) {
	const off = " -d=ssa/intrinsics/off"
	got := programs.CompilerFlags(compilerFlags(`-mod=mod '-gcflags=all=-N -l'`, []string{"-tags=a", "-gcflags", "-m"}))
	if want := []string{"all=" + off, "std=", "all=-N -l" + off, "std=-N -l", "-m" + off}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestProgramsAreNamedAsByGoInstall(t *testing.T) {
	for path, want := range map[string]string{"a.org/b/cmd/vet": "vet", "a.org/server/v3": "server", "a.org/v": "v", "v2": "v2"} {
		if got := commandName(path); got != want {
			t.Errorf("%s is named %q, want %q", path, got, want)
		}
	}
}
