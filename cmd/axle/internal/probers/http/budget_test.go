package http

import (
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
)

func TestBodyThatFindsNoRoomIsAShortage(t *testing.T) {
	b := new(budget)
	hog, other := &share{budget: b}, &share{budget: b}
	if !hog.take(1<<20) || !hog.take(maxHeld) {
		t.Fatal("a body that is alone was refused")
	}
	read := func(compression string) error {
		a := &answer{response: &http.Response{Body: io.NopCloser(strings.NewReader("text"))}}
		return (&trip{settings: &Settings{Compression: compression}, share: other}).readBody(a, true, func() error { return nil })
	}
	if !errors.Is(read(""), errNoRoom) || !errors.Is(read("br"), errNoRoom) {
		t.Error("a body was kept beyond the bound")
	}
	hog.close()
	if err := read(""); err != nil || hog.take(1) {
		t.Errorf("after the first has ended: %v", err)
	}
	other.close()
	if b.held != 0 {
		t.Errorf("%d bytes are still counted", b.held)
	}
}
