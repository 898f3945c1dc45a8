// Counter counts upwards in etcd, about 15 times a second, and ends with status 1 if an
// acknowledged write is gone. It prints the count after each one.
//
//	counter URL...
package main

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"
)

func main() {
	members, acknowledged := os.Args[1:], 0
	for turn := 0; ; time.Sleep(50 * time.Millisecond) {
		revision, err := put(members[turn%len(members)], acknowledged+1)
		if err != nil {
			turn++
			continue
		}
		acknowledged++
		if revision <= acknowledged { // The store starts at 1, and each put adds one.
			log.Fatalf("%d writes were acknowledged, and the revision is %d", acknowledged, revision)
		}
		fmt.Println(acknowledged)
	}
}

func put(member string, value int) (revision int, err error) {
	body := fmt.Sprintf(`{"key": "aw==", "value": %q}`, base64.StdEncoding.EncodeToString([]byte(strconv.Itoa(value))))
	response, err := (&http.Client{Timeout: time.Second}).Post(member+"/v3/kv/put", "application/json", strings.NewReader(body))
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return 0, errors.New(response.Status)
	}
	var reply struct {
		Header struct {
			Revision int `json:"revision,string"`
		}
	}
	err = json.NewDecoder(response.Body).Decode(&reply)
	return reply.Header.Revision, err
}
