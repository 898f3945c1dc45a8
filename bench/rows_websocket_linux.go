package main

import (
	"bytes"
	"fmt"
	"time"
)

func init() {
	for _, n := range []int{100, 5000} {
		register(row{
			id: fmt.Sprint("net/websocket/echo/", n), work: "Echo of a 512 B message on a WebSocket, " + connectionCount(n), pinned: true,
			ours: echo(axleSockets, n),
			peers: []peer{
				{"gorilla", 1.1, echo(gorillaSockets, n)}, {"coder", 1.1, echo(coderSockets, n)}, {"nbio", 1.1, echo(nbioSockets, n)},
			},
		})
	}
	register(row{
		id: "net/websocket/broadcast", work: "One 512 B message to 5,000 WebSockets, for each of them", pinned: true,
		ours: broadcast(axleSockets),
		peers: []peer{
			{"gorilla's `PreparedMessage`, a queue and a goroutine for each", 1.3, broadcast(gorillaQueues)},
			{"the same from one goroutine, which a slow peer would block", 1.3, broadcast(gorillaSockets)},
		},
	}, row{
		id: "net/websocket/idle", work: "Memory for an idle WebSocket", unit: asBytes, slices: 1,
		ours:  idleMemory(axleSockets),
		peers: []peer{{"gorilla", 10, idleMemory(gorillaSockets)}, {"nbio", 1, idleMemory(nbioSockets)}},
	})
}

var openingHandshake = dialogue{
	ask: func(int) []byte {
		return []byte("GET / HTTP/1.1\r\nHost: 127.0.0.1\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n" +
			"Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\n\r\n")
	},
	judge: func(_ *caller, answer []byte) (bool, error) {
		if !bytes.HasPrefix(answer, []byte("HTTP/1.1 101 ")) || !bytes.HasSuffix(answer, []byte("\r\n\r\n")) {
			return false, fmt.Errorf("the answer is %q", answer)
		}
		return true, nil
	},
}

// Every server echoes a binary message, and sends a text to all its connections.
const textFrame, binaryFrame = 0x81, 0x82

var (
	framedEchoing = framed(binaryFrame, message)
	broadcasting  = framed(textFrame, func(n int) []byte { return bytes.Repeat([]byte{'a' + byte(n%26)}, messageSize) })
)

// framed returns a dialogue of masked frames, each of which is to come back without its mask.
func framed(first byte, payload func(n int) []byte) dialogue {
	var requests, answers [61][]byte
	for n := range requests {
		key := message(n)[:4]
		answers[n] = append([]byte{first, 126, messageSize >> 8, messageSize & 0xff}, payload(n)...)
		requests[n] = append([]byte{first, 0x80 | 126, messageSize >> 8, messageSize & 0xff}, key...)
		for i, c := range payload(n) {
			requests[n] = append(requests[n], c^key[i%len(key)])
		}
	}
	return dialogue{
		ask: func(n int) []byte { return requests[n%len(requests)] }, answer: func(n int) []byte { return answers[n%len(answers)] },
		judge: (*caller).takeEcho, opening: &openingHandshake,
	}
}

// broadcast measures the server's CPU time for one recipient of a message.
func broadcast(s echoServer) side {
	return func(b *bench) func() sample {
		const messagesInSlice = 2
		p, l := s.loaded(b, 5000)
		l.dialogue = broadcasting
		sent := 0
		sendToAll := func() {
			sent++
			now := time.Since(l.epoch)
			for i := range l.callers {
				l.callers[i].due, l.callers[i].sentAt = l.answer(sent), now
			}
			b.check(l.send(&l.callers[0], sent, now))
			b.check(l.await(len(l.callers), len(l.callers)))
		}
		return func() sample {
			sendToAll() // The server has only just been continued.
			return b.cpuOf(p.pid, func() int {
				for range messagesInSlice {
					sendToAll()
				}
				return messagesInSlice * len(l.callers)
			})
		}
	}
}
