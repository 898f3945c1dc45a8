// Fetch makes an HTTP request, and repeats it until the answer has the wanted text.
// It then prints that answer. A third argument is a body to post.
//
//	fetch URL WANTED [BODY]
package main

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"strings"
	"time"
)

func main() {
	deadline := time.Now().Add(time.Minute)
	for {
		answer, err := fetch(os.Args[1], os.Args[3:])
		if err == nil && strings.Contains(answer, os.Args[2]) {
			fmt.Print(answer)
			return
		}
		if time.Now().After(deadline) {
			log.Fatalf("no %q in a minute: %v\n%s", os.Args[2], err, answer)
		}
		time.Sleep(250 * time.Millisecond)
	}
}

func fetch(url string, body []string) (string, error) {
	method := http.MethodGet
	if len(body) > 0 {
		method = http.MethodPost
	}
	request, err := http.NewRequest(method, url, strings.NewReader(strings.Join(body, " ")))
	if err != nil {
		return "", err
	}
	response, err := (&http.Client{Timeout: 2 * time.Second}).Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	return string(answer), err
}
