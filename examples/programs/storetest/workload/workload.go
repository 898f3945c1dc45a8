// Package workload writes numbered transactions to an embedded key-value store
// until it is killed. It knows only what such stores promise: a transaction is
// all or nothing, and one that has returned is kept.
package workload

import (
	"fmt"
	"log"
	"maps"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"
)

// Store is an open database.
type Store interface {
	// Commit sets keys in one durable transaction. An empty value deletes its key.
	Commit(changes map[string]string) error
	// All returns every key and value.
	All() (map[string]string, error)
}

const latest = "latest" // the key that holds the number of the last transaction

// transaction always has the same changes for the same number.
func transaction(n int) map[string]string {
	r := rand.New(rand.NewPCG(uint64(n), 0))
	changes := map[string]string{latest: strconv.Itoa(n)}
	for range 1 + r.IntN(4) {
		changes[fmt.Sprint("key", r.IntN(100))] = strings.Repeat(fmt.Sprint(n, " "), r.IntN(1<<r.IntN(12)))
	}
	return changes
}

// Run prints "found N" if the store holds exactly the first N transactions, and
// then "acknowledged N" for each that it adds. It exits with status 1 at any error.
func Run(s Store) {
	n, err := check(s)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("found", n)
	for {
		n++
		if err := s.Commit(transaction(n)); err != nil {
			log.Fatalf("transaction %d: %v", n, err)
		}
		fmt.Println("acknowledged", n)
		time.Sleep(rand.N(20 * time.Millisecond))
	}
}

func check(s Store) (int, error) {
	found, err := s.All()
	if err != nil {
		return 0, fmt.Errorf("reading the store: %w", err)
	}
	n, _ := strconv.Atoi(found[latest]) // An empty store has none.
	want := map[string]string{}
	for i := 1; i <= n; i++ {
		maps.Copy(want, transaction(i))
	}
	maps.DeleteFunc(want, func(_, value string) bool { return value == "" })
	if !maps.Equal(found, want) {
		return 0, fmt.Errorf("the store has transaction %d, but not what the first %[1]d wrote", n)
	}
	return n, nil
}
