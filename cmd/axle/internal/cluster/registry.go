package cluster

import "context"

// A Registry holds the records of one fleet. The real one is etcd. One goroutine
// uses it at a time, and every call that fails may be tried again.
type Registry interface {
	// List returns every record as it is now. From a List that succeeds until one
	// that fails, the registry renews this process's lease and reports changes.
	List(ctx context.Context) (Listing, error)

	// Put stores a record under this process's lease, or a new one if that has ended.
	Put(ctx context.Context, key string, value []byte) error

	// Changes yields the records that are stored, and with no Value those that
	// go. It may lose some, so it only says that List is worth calling early.
	Changes() <-chan Entry

	// Leave ends the lease, or at least its renewal, and frees the connection.
	Leave(ctx context.Context) error
}

// A Listing is the content of a Registry.
type Listing struct {
	Entries  []Entry // in the order of their keys
	Revision int64   // falls only if the registry has lost its data
}

// An Entry is a record as it is stored.
type Entry struct {
	Key    string
	Value  []byte
	Leased bool
}
