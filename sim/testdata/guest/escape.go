package main

import (
	"fmt"
	"net"
	"os"
	"strconv"
	"unsafe"

	"golang.org/x/sys/unix"
)

// escape goes for a directory and a loopback port that the test has made on the real
// machine: through the standard library, and then through x/sys's own assembly.
func escape(args []string) {
	directory, port := args[0], must(strconv.Atoi(args[1]))
	_, err := os.ReadFile(directory + "/real")
	fmt.Println(os.IsNotExist(err))
	_, err = net.Dial("tcp", "127.0.0.1:"+args[1])
	fmt.Println(err != nil)
	check(os.MkdirAll(directory, 0o755))
	check(os.WriteFile(directory+"/library", nil, 0o644))

	here := unix.AT_FDCWD
	result, _ := unix.RawSyscallNoError(unix.SYS_UNLINKAT, uintptr(here), uintptr(unsafe.Pointer(must(unix.BytePtrFromString(directory+"/real")))), 0)
	fmt.Println(unix.Errno(-result))
	result, _ = unix.SyscallNoError(unix.SYS_MKDIRAT, uintptr(here), uintptr(unsafe.Pointer(must(unix.BytePtrFromString(directory+"/assembly")))), 0o755)
	fmt.Println(result, len(must(os.ReadDir(directory))))
	fd, _ := unix.RawSyscallNoError(unix.SYS_SOCKET, unix.AF_INET, unix.SOCK_STREAM, 0)
	to := &unix.RawSockaddrInet4{Family: unix.AF_INET, Port: uint16(port>>8 | port<<8), Addr: [4]byte{127, 0, 0, 1}}
	result, _ = unix.SyscallNoError(unix.SYS_CONNECT, fd, uintptr(unsafe.Pointer(to)), unix.SizeofSockaddrInet4)
	fmt.Println(unix.Errno(-result))
}
