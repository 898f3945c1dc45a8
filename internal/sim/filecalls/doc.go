// Package filecalls answers the system calls that a simulated program makes on
// files: paths, descriptors, locks and mappings, over its host's [simdisk.Disk].
// Where the disk has nothing, it also shows /dev, /proc and the time zones.
//
// It changes no real file. The only real thing that it makes is the memory behind
// a mapping.
package filecalls
