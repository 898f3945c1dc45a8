// Package check compares what clients saw of an etcd cluster with the guarantees
// of etcd's API. It knows no particular bug.
//
// etcd numbers every change with a revision, so no search for a linearization is
// needed. Replies, reads and watches each tell part of one list of changes, and
// all parts must agree. A write whose reply was lost is known only if something
// else shows it.
package check
