package main

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/axle/axle/internal/testserver"
)

// smallDisk mounts a file system of 1 MiB in a new folder.
func smallDisk(t *testing.T) (folder string) {
	folder = t.TempDir()
	if err := syscall.Mount("tmpfs", folder, "tmpfs", 0, "size=1m"); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := syscall.Unmount(folder, syscall.MNT_DETACH); err != nil {
			t.Error(err)
		}
	})
	return folder
}

func TestFullDiskAndReadOnlyFolderAreReportedAndPollingGoesOn(t *testing.T) {
	t.Parallel()
	if testserver.InNamespace(t) == nil { // where its mounts are its own
		return
	}
	file, dead := busyChecks(t)
	folder, later := smallDisk(t), testserver.ClosedAddr(t)
	remount := func(flags uintptr) {
		if err := syscall.Mount("", folder, "", syscall.MS_REMOUNT|flags, ""); err != nil {
			t.Fatal(err)
		}
	}

	remount(syscall.MS_RDONLY)
	p := start(t, file, "--storage.path="+folder)
	p.shows("/", "Health is not being stored", "read-only file system")
	first := p.awaitDown(dead)
	remount(0)
	p.shows("/metrics", "\naxle_storage_errors 0\n")

	filler := filepath.Join(folder, "filler")
	if err := os.WriteFile(filler, make([]byte, 1<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("filling the disk gave %v", err)
	}
	p.shows("/", "no space left on device")
	replace(t, file, greetingChecks(dead, later))
	p.signal(syscall.SIGHUP)
	second := p.awaitDown(later)
	p.pollsOn()
	if err := os.Remove(filler); err != nil {
		t.Fatal(err)
	}
	p.shows("/metrics", "\naxle_storage_errors 0\n")
	_ = p.cmd.Process.Kill()
	<-p.exited

	remount(syscall.MS_RDONLY) // What is there can still be read.
	has(t, fetch(start(t, file, "--storage.path="+folder).url+"/metrics"), first, second, "\naxle_storage_errors 1\n", "\naxle_storage_damaged_files 0\n")
}
