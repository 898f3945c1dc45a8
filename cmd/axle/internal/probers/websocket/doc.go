// Package websocket is the prober that opens a WebSocket and leads a dialogue
// of messages. The protocol is coder/websocket's, and runs off the loop.
package websocket
