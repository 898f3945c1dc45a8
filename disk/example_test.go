package disk_test

import (
	"errors"
	"fmt"
	"os"

	"github.com/axle/axle/disk"
)

// replace leaves the old contents or the new ones, whenever the power fails.
func replace(d disk.FS, name string, data []byte) error {
	f, err := d.OpenFile(name+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o644)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	if err := d.Rename(name+".new", name); err != nil {
		return err
	}
	folder, err := d.OpenFile(".", os.O_RDONLY, 0)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// A test gives replace a simulated host's disk in place of Dir.
func Example() {
	folder, err := os.MkdirTemp("", "example")
	if err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(folder) }() // It is a temporary folder.

	d := disk.Dir(folder)
	if err := replace(d, "settings", []byte("baud=9600\n")); err != nil {
		panic(err)
	}
	entries, err := d.ReadDir(".")
	fmt.Println(entries, err)
	// Output: [- settings] <nil>
}
