// Package disk is the small file system that storage code is written against,
// so that it can run on a real folder, with [Dir], and on the simulator's disk,
// which loses in a crash what was not synced.
//
// Its calls block, so make them off the loop. Any goroutine may make them.
//
// A write is durable once its file has been synced. That a file or folder
// exists, was renamed or was removed is durable once the folder that holds it
// has been synced: open the folder read-only and call Sync.
package disk
