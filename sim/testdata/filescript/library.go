package main

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing/fstest"
)

func get[T any](v T, err error) T {
	must(err)
	return v
}

// useStandardLibrary takes the ways through the kernel that package os chooses.
func useStandardLibrary() {
	must(os.CopyFS("tree", fstest.MapFS{"a/b": {Data: []byte("text")}, "a/c/d": {}, "e": {Mode: fs.ModeSymlink, Data: []byte("a/b")}}))
	root := get(os.OpenRoot("tree"))
	fmt.Println(fstest.TestFS(root.FS(), "a/b", "a/c/d"), get(filepath.EvalSymlinks("tree/e")))

	from, to := get(os.Open("tree/e")), get(os.Create("copy"))
	fmt.Println(io.Copy(to, from))
	fmt.Println(string(get(os.ReadFile("copy"))), os.SameFile(get(from.Stat()), get(os.Stat("tree/a/b"))), os.SameFile(get(from.Stat()), get(to.Stat())))

	top := get(os.Getwd())
	must(os.Chdir("tree/a/c"))
	must(os.Rename("../../../tree", "../../../moved"))
	fmt.Println(filepath.Rel(top, get(os.Getwd())))
	must(os.Chdir(top))
	fmt.Println(os.RemoveAll("moved"), os.Remove("copy"), len(get(os.ReadDir("."))))

	b := []byte("1234")
	for _, device := range []string{"/dev/null", "/dev/zero", "/dev/full"} {
		f := get(os.OpenFile(device, os.O_RDWR, 0))
		fmt.Println(f.Write(b))
		fmt.Println(f.Read(b))
		fmt.Println(b, f.Sync(), get(f.Stat()).Mode())
	}
	fmt.Println(io.ReadFull(get(os.Open("/dev/urandom")), b))
	fmt.Println(len(strings.Fields(string(get(os.ReadFile("/proc/self/stat"))))), get(os.Readlink("/proc/self")) == fmt.Sprint(os.Getpid()))
}
