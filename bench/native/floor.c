/* The floor of the echo rows: the least that an epoll server can do.
 *
 * It has no timers, buffers or back-pressure. A reply that the socket cannot
 * take at once ends the connection, which one small message in flight never
 * causes. Usage: floor echo PORT */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

enum { BATCH = 1024 };

static int must(int result, const char *call) {
	if (result < 0) {
		perror(call);
		exit(1);
	}
	return result;
}

static void watch(int epoll, int fd) {
	struct epoll_event event = {.events = EPOLLIN | EPOLLET, .data.fd = fd};
	must(epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event), "epoll_ctl");
}

static int listen_on(int port) {
	int on = 1, fd = must(socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0), "socket");
	struct sockaddr_in address = {
		.sin_family = AF_INET, .sin_port = htons(port), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
	must(setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on), "SO_REUSEADDR");
	must(setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on), "TCP_NODELAY"); /* inherited */
	must(bind(fd, (struct sockaddr *)&address, sizeof address), "bind");
	must(listen(fd, 4096), "listen");
	return fd;
}

static void echo(int fd) {
	static char buffer[65536];
	ssize_t n = recv(fd, buffer, sizeof buffer, 0);
	if (n < 0 && errno == EAGAIN)
		return;
	if (n <= 0 || send(fd, buffer, n, MSG_NOSIGNAL) != n)
		close(fd);
}

int main(int argc, char **argv) {
	if (argc != 3) {
		fputs("usage: floor echo PORT\n", stderr);
		return 2;
	}
	int listener = listen_on(atoi(argv[2])), epoll = must(epoll_create1(0), "epoll_create1");
	watch(epoll, listener);
	for (;;) {
		struct epoll_event events[BATCH];
		int ready = epoll_wait(epoll, events, BATCH, -1);
		for (int i = 0; i < ready; i++) {
			int fd = events[i].data.fd;
			if (fd != listener)
				echo(fd);
			else
				while ((fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK)) >= 0)
					watch(epoll, fd);
		}
	}
}
