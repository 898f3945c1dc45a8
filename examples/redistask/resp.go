package main

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
)

// This is as much of Redis's protocol as AUTH, SET and GET need.

var lineEnd = []byte("\r\n")

func command(words []string) []byte {
	b := fmt.Appendf(nil, "*%d\r\n", len(words))
	for _, word := range words {
		b = fmt.Appendf(b, "$%d\r\n%s\r\n", len(word), word)
	}
	return b
}

// splitReplies is a bufio.SplitFunc. A reply is one line, or "$" and a length followed by so many bytes.
func splitReplies(data []byte, _ bool) (advance int, reply []byte, err error) {
	line, rest, whole := bytes.Cut(data, lineEnd)
	if !whole {
		return 0, nil, nil
	}
	size := len(line)
	if digits, bulk := bytes.CutPrefix(line, []byte("$")); bulk && string(digits) != "-1" {
		n, err := strconv.Atoi(string(digits))
		if err != nil || n < 0 {
			return 0, nil, fmt.Errorf("redis: bad length %q", digits)
		}
		if n > len(rest)-len(lineEnd) {
			return 0, nil, nil
		}
		size += len(lineEnd) + n
	}
	return size + len(lineEnd), data[:size], nil
}

// replyText returns what a reply says, or the error that it is.
func replyText(reply []byte) (string, error) {
	line, bulk, isBulk := bytes.Cut(reply, lineEnd)
	switch {
	case isBulk:
		return string(bulk), nil
	case bytes.HasPrefix(line, []byte("+")):
		return string(line[1:]), nil
	case string(line) == "$-1":
		return "", errors.New("redis: no such key")
	}
	return "", fmt.Errorf("redis: %s", bytes.TrimPrefix(line, []byte("-")))
}
