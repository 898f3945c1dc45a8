// Package socketcalls answers the system calls that a simulated program makes on
// sockets: TCP, UDP, ping and unix sockets over package kernel, netlink for the list
// of interfaces, and a name server that knows the world's hosts.
//
// It touches no real socket.
package socketcalls
