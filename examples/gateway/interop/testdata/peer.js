// One end of a connection on npm's ws: "serve", or "dial URL". It prints what happened.
const assert = require("node:assert");
const { WebSocket, WebSocketServer } = require("ws");

function serve() {
  const server = new WebSocketServer({ host: "127.0.0.1", port: 0, perMessageDeflate: true, handleProtocols: () => "v1" });
  server.on("listening", () => console.log(`127.0.0.1:${server.address().port}`));
  server.on("connection", socket => {
    let pong = "";
    socket.ping("ping");
    socket.on("pong", data => { pong = String(data); });
    socket.on("message", (data, binary) => sendInFragments(socket, data, binary));
    socket.on("close", (code, reason) => {
      assert.equal(pong, "ping");
      console.log(`${code} ${reason}`);
      server.close();
    });
  });
}

function sendInFragments(socket, data, binary) {
  const half = data.length >> 1;
  socket.send(data.subarray(0, half), { binary, fin: false });
  socket.send(data.subarray(half), { binary, fin: true });
}

function dial(url) {
  const messages = [0, 1, 125, 126, 65535, 65536, 1 << 20].flatMap(size => [
    { binary: false, data: Buffer.from("€".repeat(size / 3) + "a".repeat(size % 3)) },
    { binary: true, data: Buffer.alloc(size, "ff0007", "hex") },
  ]);
  const socket = new WebSocket(url, ["v2", "v1"]);
  let echoes = 0, pong = "";
  const next = () => echoes < messages.length
    ? sendInFragments(socket, messages[echoes].data, messages[echoes].binary)
    : socket.close(4000, "done");
  socket.on("open", () => { socket.ping("ping"); next(); });
  socket.on("pong", data => { pong = String(data); });
  socket.on("message", (data, binary) => {
    assert(binary === messages[echoes].binary && data.equals(messages[echoes].data));
    echoes++;
    next();
  });
  socket.on("close", code => console.log(`${socket.protocol} ${echoes} ${pong} ${code}`));
}

({ serve, dial })[process.argv[2]](process.argv[3]);
