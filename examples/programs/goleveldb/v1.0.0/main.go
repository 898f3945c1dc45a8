// Goleveldb runs the workload on a goleveldb database in the working directory.
package main

import (
	"log"

	"github.com/syndtr/goleveldb/leveldb"
	"github.com/syndtr/goleveldb/leveldb/opt"

	"github.com/axle/axle/examples/programs/storetest/workload"
)

func main() {
	db, err := leveldb.OpenFile("leveldb", nil)
	if err != nil {
		log.Fatalf("opening the store: %v", err)
	}
	workload.Run(store{db})
}

type store struct{ db *leveldb.DB }

func (s store) Commit(changes map[string]string) error {
	var batch leveldb.Batch
	for key, value := range changes {
		if value == "" {
			batch.Delete([]byte(key))
		} else {
			batch.Put([]byte(key), []byte(value))
		}
	}
	return s.db.Write(&batch, &opt.WriteOptions{Sync: true})
}

func (s store) All() (map[string]string, error) {
	all := map[string]string{}
	keys := s.db.NewIterator(nil, nil)
	defer keys.Release()
	for keys.Next() {
		all[string(keys.Key())] = string(keys.Value())
	}
	return all, keys.Error()
}
