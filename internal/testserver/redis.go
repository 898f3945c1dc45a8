package testserver

// A RedisServer is a Redis that keeps nothing on disk, so a restart empties it.
type RedisServer struct {
	*Process
	Addr   string // host and port
	Socket string // the path of its unix socket
}

// Redis starts a Redis that asks for no password.
func Redis(t T) *RedisServer {
	t.Helper()
	return RedisWithPassword(t, "")
}

// RedisWithPassword starts a Redis that requires AUTH, unless password is empty.
func RedisWithPassword(t T, password string) *RedisServer {
	t.Helper()
	program := Program(t, "redis-server")
	f := newFolder(t)
	s := &RedisServer{Addr: ClosedAddr(t), Socket: f.path("redis.sock")}
	s.Process = launch(f, serverAccount(t), []string{s.Addr, s.Socket}, program,
		"--bind", "127.0.0.1", "--port", Port(s.Addr), "--unixsocket", s.Socket, "--tcp-backlog", "4096",
		"--dir", f.dir, "--save", "", "--requirepass", password)
	return s
}
