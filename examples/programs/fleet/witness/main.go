// Witness runs beside a poller, and so shares its faults. Once a second it asks etcd
// for a linearizable read and scrapes the poller, and prints what it saw as a line of JSON.
// The poller's own metrics are costly, so most scrapes ask for one check alone.
//
//	witness check poller:port etcd:port...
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

// wholeEvery is the time between scrapes of everything. The first scrape that succeeds is one too.
const wholeEvery = 5 * time.Second

type sighting struct {
	At          time.Duration // since the witness started
	ReachesEtcd bool
	Whole       bool     // it scraped everything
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

func scrape(url string) (metrics []string) {
	page, ok := get(url)
	if !ok {
		return nil
	}
	metrics = []string{}
	for line := range strings.Lines(page) {
		if strings.HasPrefix(line, "axle_storage_") || strings.HasPrefix(line, "axle_check_down_since") {
			metrics = append(metrics, strings.TrimSpace(line))
		}
	}
	return metrics
}

func main() {
	began, check, poller, servers := time.Now(), os.Args[1], os.Args[2], os.Args[3:]
	var wholeAt time.Duration
	for range time.Tick(time.Second) {
		s := sighting{At: time.Since(began)}
		s.Whole = s.At >= wholeAt
		url := "http://" + poller + "/metrics"
		if !s.Whole {
			url += "?check=" + check
		}
		s.Metrics = scrape(url)
		if s.Whole && s.Metrics != nil {
			wholeAt = s.At + wholeEvery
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
