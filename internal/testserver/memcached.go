package testserver

// A MemcachedServer is a memcached that speaks TCP.
type MemcachedServer struct {
	*Process
	Addr string // host and port
}

// Memcached starts a memcached.
func Memcached(t T) *MemcachedServer {
	t.Helper()
	program := Program(t, "memcached")
	s := &MemcachedServer{Addr: ClosedAddr(t)}
	s.Process = launch(newFolder(t), serverAccount(t), []string{s.Addr}, program,
		"-l", "127.0.0.1", "-p", Port(s.Addr), "-U", "0", "-t", "1")
	return s
}
