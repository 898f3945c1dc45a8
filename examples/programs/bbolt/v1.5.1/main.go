// Bbolt runs the workload on a bbolt database in the working directory.
//
// Usage: writer [-nosync] [sync-at-open]
package main

import (
	"flag"
	"log"

	bolt "go.etcd.io/bbolt"

	"github.com/axle/axle/examples/programs/storetest/workload"
)

func main() {
	noSync := flag.Bool("nosync", false, "set bbolt's NoSync")
	flag.Parse()
	db, err := bolt.Open("bolt.db", 0o600, &bolt.Options{NoSync: *noSync})
	if err == nil && flag.Arg(0) == "sync-at-open" {
		err = db.Sync()
	}
	if err != nil {
		log.Fatalf("opening the store: %v", err)
	}
	workload.Run(store{db})
}

type store struct{ db *bolt.DB }

var bucket = []byte("bucket")

func (s store) Commit(changes map[string]string) error {
	return s.db.Update(func(tx *bolt.Tx) error {
		b, err := tx.CreateBucketIfNotExists(bucket)
		for key, value := range changes {
			switch {
			case err != nil:
			case value == "":
				err = b.Delete([]byte(key))
			default:
				err = b.Put([]byte(key), []byte(value))
			}
		}
		return err
	})
}

func (s store) All() (map[string]string, error) {
	all := map[string]string{}
	return all, s.db.View(func(tx *bolt.Tx) error {
		b := tx.Bucket(bucket)
		if b == nil {
			return nil
		}
		return b.ForEach(func(key, value []byte) error {
			all[string(key)] = string(value)
			return nil
		})
	})
}
