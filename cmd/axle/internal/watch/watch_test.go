package watch

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"
)

func TestOnlyAChangeOfContentCounts(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	synctest.Test(t, func(t *testing.T) {
		var f Files
		step := func(what, content string, modified int64, want bool) {
			t.Helper()
			if err := errors.Join(os.WriteFile(path, []byte(content), 0o600), os.Chtimes(path, time.Time{}, time.Unix(modified, 0))); err != nil {
				t.Fatal(err)
			}
			if got := f.Changed(path); got != want {
				t.Errorf("%s: changed is %t", what, got)
			}
		}
		step("the first look", "a", 1, true)
		step("a new time alone", "a", 2, false)
		step("new content", "b", 3, true)
		step("new content behind the same size and time", "c", 3, false)
		time.Sleep(trustStamp)
		step("the same, later", "c", 3, true)
		if os.Remove(path) != nil || !f.Changed(path) || f.Changed(path) {
			t.Error("a removal did not count once")
		}
	})
}
