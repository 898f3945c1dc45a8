// Ledger counts upwards in a file, and prints each number once it is saved. It has a planted
// mistake for the simulator to find: it renames the new file without syncing it first.
package main

import (
	"fmt"
	"log"
	"os"
	"strconv"
	"time"
)

func main() {
	for n := load() + 1; ; n++ {
		check(os.WriteFile("count.new", []byte(strconv.Itoa(n)), 0o644))
		check(os.Rename("count.new", "count"))
		fmt.Println("saved", n)
		time.Sleep(time.Second)
	}
}

func load() int {
	text, err := os.ReadFile("count")
	if os.IsNotExist(err) {
		return 0
	}
	check(err)
	n, err := strconv.Atoi(string(text))
	check(err)
	return n
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
