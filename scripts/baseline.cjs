// The yardstick: this job as it is usually done in Node. node-pty relays, every byte is
// also written to a headless xterm, and the screen is read every two seconds.
const { spawn } = require("node-pty");
const { Terminal } = require("@xterm/headless");

const { stdin, stdout, argv, env } = process;
const [cols, rows] = stdout.getWindowSize();
const screen = new Terminal({ cols, rows, allowProposedApi: true });
const claude = spawn("claude", argv.slice(2), { cols, rows, env });

stdin.setRawMode(true).on("data", (keys) => claude.write(keys));
claude.onData((output) => {
  stdout.write(output);
  screen.write(output);
});
claude.onExit((end) => process.exit(end.exitCode));
setInterval(() => {
  const buffer = screen.buffer.active;
  Array.from({ length: rows }, (_, y) => buffer.getLine(buffer.baseY + y)?.translateToString());
}, 2000);
