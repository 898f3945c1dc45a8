package sensor

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

// An empty pipe is like a sysfs attribute in that Go's poller takes it, and it answers EAGAIN.
func TestFileThatAnswersEAGAINIsNotWaitedFor(t *testing.T) {
	path := filepath.Join(t.TempDir(), "temp1_input")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	writer, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer writer.Close()
	f, err := open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	if _, err := f.Read(make([]byte, 1)); !errors.Is(err, syscall.EAGAIN) {
		t.Errorf("got %v", err)
	}
}
