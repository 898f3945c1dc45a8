// Package kv is a replicated key-value store on hashicorp/raft, small enough to
// read in full. It knows nothing of the simulator: it takes a network and a disk.
package kv

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/hashicorp/raft"

	"github.com/axle/axle/disk"
)

const (
	raftPort = ":7000"
	timeout  = time.Second
)

// Network is what a store needs of package net. A *sim.Net is one.
type Network interface {
	Listen(network, address string) (net.Listener, error)
	DialContext(ctx context.Context, network, address string) (net.Conn, error)
}

// Store is one member of a cluster. It answers PUT and GET, with the path as the key.
type Store struct {
	raft  *raft.Raft
	state state
}

// Start runs the member called name until ctx ends.
func Start(ctx context.Context, n Network, d disk.FS, name string, members []string) (*Store, error) {
	log, err := openLog(ctx, d)
	if err != nil {
		return nil, err
	}
	// Raft records a vote by the candidate's listening address. With a wildcard
	// all would look alike, and two could win one election.
	listener, err := n.Listen("tcp", name+raftPort)
	if err != nil {
		return nil, err
	}
	transport := raft.NewNetworkTransport(streams{listener, n}, 2, timeout, io.Discard)
	context.AfterFunc(ctx, func() { _ = transport.Close() }) // It never fails.

	config := raft.DefaultConfig()
	config.LocalID, config.LogOutput, config.LogLevel = raft.ServerID(name), io.Discard, "off"
	config.SnapshotThreshold = 1 << 62 // The log is kept whole.
	var cluster raft.Configuration
	for _, m := range members {
		cluster.Servers = append(cluster.Servers, raft.Server{ID: raft.ServerID(m), Address: raft.ServerAddress(m + raftPort)})
	}
	snapshots := raft.NewDiscardSnapshotStore()
	if err := raft.BootstrapCluster(config, log, log, snapshots, transport, cluster); err != nil && !errors.Is(err, raft.ErrCantBootstrap) {
		return nil, err
	}
	s := &Store{}
	s.raft, err = raft.NewRaft(config, &s.state, log, log, snapshots, transport)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { s.raft.Shutdown() })
	return s, nil
}

// ServeHTTP sends reads through the log as well as writes, so that none is
// stale. Status 421 means that nothing was done, and 503 that it may have been.
func (s *Store) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	value, err := io.ReadAll(http.MaxBytesReader(w, r.Body, 1<<20))
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	entry, _ := json.Marshal(command{r.Method == http.MethodPut, r.URL.Path, value}) // These types cannot fail.
	result := s.raft.Apply(entry, timeout)
	switch err := result.Error(); {
	case errors.Is(err, raft.ErrNotLeader):
		http.Error(w, err.Error(), http.StatusMisdirectedRequest)
	case err != nil:
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
	default:
		_, _ = w.Write(result.Response().([]byte)) // The client may have left.
	}
}

// streams carries raft's own NetworkTransport.
type streams struct {
	net.Listener
	network Network
}

func (s streams) Dial(address raft.ServerAddress, timeout time.Duration) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	return s.network.DialContext(ctx, "tcp", string(address))
}

type command struct {
	Put   bool
	Key   string
	Value []byte
}

// state is what the log's commands add up to.
type state struct{ values sync.Map }

func (s *state) get(key string) []byte {
	v, _ := s.values.Load(key)
	value, _ := v.([]byte)
	return value
}

func (s *state) Apply(entry *raft.Log) any {
	var c command
	if err := json.Unmarshal(entry.Data, &c); err != nil {
		panic(err) // Only ServeHTTP writes entries.
	}
	if c.Put {
		s.values.Store(c.Key, c.Value)
	}
	return s.get(c.Key)
}

func (*state) Snapshot() (raft.FSMSnapshot, error) { return nil, errors.ErrUnsupported }

func (*state) Restore(io.ReadCloser) error { return errors.ErrUnsupported }
