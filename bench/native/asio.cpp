// Boost.Asio's side of the echo and timer rows. It runs on one thread, so locking
// is off, and its objects name their executor, which saves them a type erasure.
//
// Usage: asio echo PORT, or asio rearm LIVE N. See native.go for the dialogue.
#include <utility> // Boost 1.74 forgets it.

#include <array>
#include <boost/asio/basic_waitable_timer.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/write.hpp>
#include <boost/version.hpp>
#include <chrono>
#include <iostream>
#include <memory>
#include <string>
#include <vector>

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;
using std::chrono::steady_clock;

using Executor = asio::io_context::executor_type;
using Socket = asio::basic_stream_socket<tcp, Executor>;
using Acceptor = asio::basic_socket_acceptor<tcp, Executor>;
using Timer = asio::basic_waitable_timer<steady_clock, asio::wait_traits<steady_clock>, Executor>;

struct Session {
	explicit Session(Socket s) : socket(std::move(s)) {}
	Socket socket;
	std::array<char, 4096> data;
};

// Each handler owns the session, so there is no count of references to keep.
static void serve(std::unique_ptr<Session> owned) {
	Session &s = *owned;
	s.socket.async_read_some(asio::buffer(s.data), [&s, owned = std::move(owned)](error_code error, size_t n) mutable {
		if (error)
			return;
		asio::async_write(s.socket, asio::buffer(s.data, n), [owned = std::move(owned)](error_code error, size_t) mutable {
			if (!error)
				serve(std::move(owned));
		});
	});
}

static void accept(Acceptor &acceptor) {
	acceptor.async_accept([&acceptor](error_code error, Socket socket) {
		if (error)
			throw boost::system::system_error(error);
		socket.set_option(tcp::no_delay(true));
		serve(std::make_unique<Session>(std::move(socket)));
		accept(acceptor);
	});
}

static void echo(asio::io_context &io, int port) {
	Acceptor acceptor(io.get_executor(), tcp::endpoint(asio::ip::address_v4::loopback(), port));
	accept(acceptor);
	io.run();
}

static uint64_t below(uint64_t n) {
	static uint64_t state;
	state = state * 6364136223846793005u + 1442695040888963407u;
	return (state >> 32) * n >> 32;
}

// arm returns how many waits it has cancelled.
static size_t arm(Timer &timer) {
	size_t cancelled = timer.expires_after(std::chrono::minutes(11) - std::chrono::microseconds(below(60000000)));
	timer.async_wait([](error_code error) {
		if (!error)
			throw std::runtime_error("a timer fired minutes early");
	});
	return cancelled;
}

// A cancelled wait still has its handler called. Those are run after each batch,
// while their memory is in the cache.
static void rearm(asio::io_context &io, int live, int n) {
	const int batch = 100;
	std::vector<Timer> timers;
	timers.reserve(live);
	for (int i = 0; i < live; i++)
		arm(timers.emplace_back(io.get_executor()));
	for (size_t done = 0; std::cout << done << std::endl, std::cin.get() != EOF;) {
		done = 0;
		for (int left = n; left > 0; left -= batch) {
			asio::post(io, [&] {
				for (int i = 0; i < std::min(left, batch); i++)
					done += arm(timers[below(live)]);
			});
			io.poll();
		}
	}
}

int main(int argc, char **argv) {
	asio::io_context io(BOOST_ASIO_CONCURRENCY_HINT_UNSAFE);
	std::string mode = argc > 1 ? argv[1] : "";
	if (mode == "echo" && argc == 3) {
		echo(io, std::stoi(argv[2]));
	} else if (mode == "rearm" && argc == 4) {
		rearm(io, std::stoi(argv[2]), std::stoi(argv[3]));
	} else if (mode == "version") {
		std::cout << BOOST_VERSION / 100000 << '.' << BOOST_VERSION / 100 % 1000 << '\n';
	} else {
		std::cerr << "usage: asio echo PORT | rearm LIVE N | version\n";
		return 2;
	}
}
