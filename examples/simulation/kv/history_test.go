package kv

import (
	"context"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/axle/axle/sim"
)

// unanswered is the end of a write that may take effect at any later time.
const unanswered = math.MaxInt64

// operation is a read or a write of the one key. No value is written twice.
type operation struct {
	put        bool
	value      string
	start, end int64
}

// history is what the clients have seen.
type history struct {
	world *sim.World
	mu    sync.Mutex
	all   []*operation
}

// client reads and writes until the run ends, and moves on from a member that fails it.
func (h *history) client(name string) func(context.Context, *sim.Net) {
	return func(ctx context.Context, n *sim.Net) {
		c := &http.Client{Transport: &http.Transport{DialContext: n.DialContext}, Timeout: timeout}
		for i, member := 1, 0; ctx.Err() == nil; i++ {
			o := &operation{start: time.Now().UnixNano(), end: unanswered}
			method := http.MethodGet
			if rand.N(2) == 0 {
				method, o.put, o.value = http.MethodPut, true, fmt.Sprint(name, i)
			}
			h.update(func() { h.all = append(h.all, o) })
			status, value := request(c, method, members[member], o.value)
			switch status {
			case http.StatusOK:
				h.update(func() { o.value, o.end = value, time.Now().UnixNano() })
				h.world.Logf(name, "%s %q at %s", method, value, members[member])
			case http.StatusMisdirectedRequest:
				h.update(func() { h.all = slices.DeleteFunc(h.all, func(other *operation) bool { return other == o }) })
				fallthrough
			default:
				member = (member + 1) % len(members)
			}
			time.Sleep(rand.N(400 * time.Millisecond))
		}
	}
}

// request returns status 0 if there was no answer.
func request(c *http.Client, method, member, value string) (status int, answer string) {
	r, _ := http.NewRequest(method, "http://"+member+"/key", strings.NewReader(value)) // The URL is sound.
	response, err := c.Do(r)
	if err != nil {
		return 0, ""
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return 0, ""
	}
	return response.StatusCode, string(body)
}

func (h *history) update(change func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	change()
}

// operations leaves out the unanswered ones that nobody has seen the effect of.
func (h *history) operations() (telling []operation) {
	h.mu.Lock()
	defer h.mu.Unlock()
	seen := map[string]bool{}
	for _, o := range h.all {
		seen[o.value] = seen[o.value] || o.end != unanswered
	}
	for _, o := range h.all {
		if o.end != unanswered || o.put && seen[o.value] {
			telling = append(telling, *o)
		}
	}
	return telling
}

func (h *history) hasReadSince(t time.Time) bool {
	return slices.ContainsFunc(h.operations(), func(o operation) bool { return !o.put && o.start > t.UnixNano() })
}

// register is the model: a read returns the last value written.
var register = porcupine.Model{
	Init: func() any { return "" },
	Step: func(state, input, _ any) (bool, any) {
		o := input.(operation)
		return o.put || o.value == state, o.value
	},
}

func (h *history) isLinearizable() bool {
	var all []porcupine.Operation
	for _, o := range h.operations() {
		all = append(all, porcupine.Operation{Input: o, Call: o.start, Return: o.end})
	}
	return porcupine.CheckOperations(register, all)
}
