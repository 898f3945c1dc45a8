/* libuv's side of the echo and timer rows.
 *
 * Usage: libuv echo PORT, or libuv rearm LIVE N. See native.go for the dialogue. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

static void must(int result, const char *call) {
	if (result < 0) {
		fprintf(stderr, "%s: %s\n", call, uv_strerror(result));
		exit(1);
	}
}

/* Echo. All connections read into one buffer, and a reply is tried at once, so
 * only what the socket cannot take is copied. */

typedef struct {
	uv_write_t request;
	char data[];
} pending_write;

static void on_alloc(uv_handle_t *handle, size_t suggested, uv_buf_t *buf) {
	static char shared[65536];
	*buf = uv_buf_init(shared, sizeof shared);
}

static void on_close(uv_handle_t *handle) { free(handle); }

static void on_write(uv_write_t *request, int status) { free(request); }

static void on_read(uv_stream_t *client, ssize_t n, const uv_buf_t *buf) {
	if (n == 0)
		return;
	uv_buf_t reply = uv_buf_init(buf->base, n);
	int sent = n < 0 ? n : uv_try_write(client, &reply, 1);
	if (sent == UV_EAGAIN)
		sent = 0;
	if (sent < 0) {
		uv_close((uv_handle_t *)client, on_close);
	} else if (sent < n) {
		pending_write *rest = malloc(sizeof *rest + n - sent);
		reply = uv_buf_init(memcpy(rest->data, buf->base + sent, n - sent), n - sent);
		must(uv_write(&rest->request, client, &reply, 1, on_write), "uv_write");
	}
}

static void on_connection(uv_stream_t *server, int status) {
	must(status, "accept");
	uv_tcp_t *client = malloc(sizeof *client);
	must(uv_tcp_init(server->loop, client), "uv_tcp_init");
	must(uv_accept(server, (uv_stream_t *)client), "uv_accept");
	must(uv_tcp_nodelay(client, 1), "uv_tcp_nodelay");
	must(uv_read_start((uv_stream_t *)client, on_alloc, on_read), "uv_read_start");
}

static int echo(uv_loop_t *loop, int port) {
	uv_tcp_t server;
	struct sockaddr_in address;
	must(uv_ip4_addr("127.0.0.1", port, &address), "uv_ip4_addr");
	must(uv_tcp_init(loop, &server), "uv_tcp_init");
	must(uv_tcp_bind(&server, (struct sockaddr *)&address, 0), "uv_tcp_bind");
	must(uv_listen((uv_stream_t *)&server, 4096, on_connection), "uv_listen");
	return uv_run(loop, UV_RUN_DEFAULT);
}

/* Timers. The handles lie in one array, and are reused. */

static uint64_t below(uint64_t n) {
	static uint64_t state;
	state = state * 6364136223846793005u + 1442695040888963407u;
	return (state >> 32) * n >> 32;
}

static void never_fires(uv_timer_t *timer) { must(UV_ETIMEDOUT, "a timer fired minutes early"); }

static void arm(uv_timer_t *timer) {
	must(uv_timer_start(timer, never_fires, 660000 - below(60000), 0), "uv_timer_start");
}

static int rearm(uv_loop_t *loop, int live, int n) {
	uv_timer_t *timers = calloc(live, sizeof *timers);
	for (int i = 0; i < live; i++) {
		must(uv_timer_init(loop, &timers[i]), "uv_timer_init");
		arm(&timers[i]);
	}
	for (int done = 0; printf("%d\n", done), fflush(stdout), getchar() != EOF;) {
		uv_run(loop, UV_RUN_NOWAIT);
		done = 0;
		for (int i = 0; i < n; i++) {
			uv_timer_t *timer = &timers[below(live)];
			done += uv_is_active((uv_handle_t *)timer);
			uv_timer_stop(timer);
			arm(timer);
		}
	}
	return 0;
}

int main(int argc, char **argv) {
	if (argc == 3 && strcmp(argv[1], "echo") == 0)
		return echo(uv_default_loop(), atoi(argv[2]));
	if (argc == 4 && strcmp(argv[1], "rearm") == 0)
		return rearm(uv_default_loop(), atoi(argv[2]), atoi(argv[3]));
	if (argc == 2 && strcmp(argv[1], "version") == 0)
		return puts(uv_version_string()) < 0;
	fputs("usage: libuv echo PORT | rearm LIVE N | version\n", stderr);
	return 2;
}
