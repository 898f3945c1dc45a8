// Witness runs beside a poller, and so shares its faults. Once a second it asks etcd
// for a linearizable read and scrapes the poller, and prints what it saw as a line of JSON.
//
//	witness poller:port etcd:port...
package main

import (
	"encoding/json"
	"io"
	"log"
	"net/http"
	"os"
	"strings"
	"time"
)

type sighting struct {
	At          time.Duration // since the witness started
	ReachesEtcd bool
	Metrics     []string // those about the store and about targets that are down; nil if the scrape failed
}

var client = http.Client{Timeout: 200 * time.Millisecond, Transport: &http.Transport{DisableCompression: true}}

func get(url string) (body string, ok bool) {
	response, err := client.Get(url)
	if err != nil {
		return "", false
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return string(text), err == nil && response.StatusCode == http.StatusOK
}

func main() {
	began, poller, servers := time.Now(), os.Args[1], os.Args[2:]
	for range time.Tick(time.Second) {
		s := sighting{At: time.Since(began)}
		if page, ok := get("http://" + poller + "/metrics"); ok {
			for line := range strings.Lines(page) {
				if strings.HasPrefix(line, "axle_storage_") || strings.HasPrefix(line, "axle_check_down_since") {
					s.Metrics = append(s.Metrics, strings.TrimSpace(line))
				}
			}
		}
		for range servers {
			_, s.ReachesEtcd = get("http://" + servers[0] + "/health")
			if s.ReachesEtcd {
				break
			}
			servers = append(servers[1:], servers[0])
		}
		if err := json.NewEncoder(os.Stdout).Encode(s); err != nil {
			log.Fatal(err)
		}
	}
}
