// Package health holds what is known of each target, and how old that is. The
// metrics, the pages and the store all read it, and the engine's runs write it.
//
// Two rules shape it. Good news expires: a target that gives no result goes blind,
// and is then not up. Bad news stands: a target stays down, and a part stays
// faulty, until a run or a reading says otherwise.
//
// A Ledger has a Check for each check, and that has a Record for each target. Any
// goroutine may use them. They do no I/O; package store keeps them on disk.
package health
