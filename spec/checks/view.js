// Serves a local copy of Perfetto's viewer, lets `lutra view` hand it a trace, and prints JSON on what it then shows.
//
// usage: node view.js CHROMIUM FOLDER LUTRA TRACE [OPTION...]
// FOLDER holds the viewer.
"use strict";
const { chromium } = require("playwright-core");
const { spawn } = require("child_process");
const { once } = require("events");
const { readFile } = require("fs");
const { createServer } = require("http");
const { extname, join } = require("path");
const [executablePath, folder, lutra, ...words] = process.argv.slice(2);

const TYPES = { ".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".wasm": "application/wasm" };
const PATIENCE = { timeout: 120000 };

function sendFile(request, response) {
  const { pathname } = new URL(request.url, "http://127.0.0.1");
  const path = join(folder, pathname === "/" ? "index.html" : pathname);
  readFile(path, (problem, content) => {
    response.writeHead(problem ? 404 : 200, { "Content-Type": TYPES[extname(path)] ?? "application/octet-stream" });
    response.end(content);
  });
}

// These two run in the page.
function isLoaded() {
  const state = window.globals?.state;
  return state?.engine?.ready && !state.pendingDeeplink && document.querySelector(".track") !== null;
}

function shown() {
  const { state } = window.globals;
  const { start, end } = window.globals.timeline.visibleWindow.toTimeSpan();
  const names = (things) => Object.values(things).map((thing) => thing.name);
  return { tracks: [...names(state.tracks), ...names(state.trackGroups)], from: String(start), to: String(end) };
}

async function main() {
  const server = createServer(sendFile).listen(0, "127.0.0.1");
  await once(server, "listening");
  const viewer = `http://127.0.0.1:${server.address().port}`;
  const options = ["--viewer", viewer, "--port", "0", "--no-browser", "--timeout", "120s"];
  const child = spawn(lutra, ["view", ...words, ...options], { stdio: ["ignore", "pipe", "inherit"] });
  const ended = once(child, "exit");
  const link = await new Promise((found, fail) => {
    child.stdout.on("data", (text) => /http:\S+/.test(text) && found(/http:\S+/.exec(text)[0]));
    ended.then(() => fail(new Error("lutra ended before it gave an address")));
  });
  const args = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"];
  const browser = await chromium.launch({ executablePath, args });
  const page = await browser.newPage({ viewport: { width: 1400, height: 900 } });
  // The viewer also looks for fonts and for a trace processor of its own. It may reach only these two servers.
  const ours = [viewer, new URL(/url=([^&]+)/.exec(link)[1]).origin];
  await page.route((address) => !ours.includes(address.origin), (request) => request.abort());
  await page.goto(link);
  const [status] = await ended;
  await page.waitForFunction(isLoaded, null, PATIENCE);
  const found = await page.evaluate(shown);
  if (link.includes("&ts=")) {
    found.details = await page.locator(".pf-details-shell", { hasText: "Duration" }).first().innerText(PATIENCE);
  }
  console.log(JSON.stringify({ status, ...found }));
  await browser.close();
  server.close();
}

main();
