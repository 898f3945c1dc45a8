// Package store keeps a health.Ledger on disk, so that a restart forgets neither
// which targets are down nor since when. No failure of the store stops the polling.
//
// The file is a bbolt database that holds a log. Each entry is a batch of records that
// changed, and a later copy of a record replaces an earlier one. With a key for each
// target, a million targets that change together would rewrite a page each. When the
// log has grown enough, every record is appended once more, and the older batches are deleted.
package store
