// Drives a flame graph in headless Chromium, and prints JSON on what it sees after each step.
//
// usage: node flame.js CHROMIUM FILE WIDTH [STEP...]
// A step is click:NAME, press:KEY or type:TEXT.
"use strict";
const { chromium } = require("playwright-core");
const { pathToFileURL } = require("url");
const [executablePath, path, width, ...steps] = process.argv.slice(2);

// Runs in the page. A frame is its name, its row, and its left edge and width as whole percentages of the graph.
function look() {
  const graph = document.getElementById("graph");
  const whole = (graph ?? document.querySelector("g > svg > rect")).getBoundingClientRect();
  const frames = [...document.querySelectorAll("#graph div, g > svg > rect")].map((box) => {
    const place = box.getBoundingClientRect(), percent = (pixels) => Math.round(100 * pixels / whole.width);
    const name = graph ? box.textContent : box.previousSibling.textContent.split("\n")[0];
    return [name, Math.round((place.top - whole.top) / (place.height + 1)), percent(place.left - whole.left), percent(place.width)];
  });
  const text = (selector) => document.querySelector(selector)?.textContent;
  return {
    frames,
    current: text("#details bdi"),
    figures: text("#details output"),
    matched: text("#matched"),
    overflow: document.documentElement.scrollWidth - document.documentElement.clientWidth,
    foreign: document.querySelectorAll("img, parsererror, script:not(#frames)").length,
  };
}

async function main() {
  const args = ["--disable-background-networking", "--disable-component-update", "--disable-sync"];
  const browser = await chromium.launch({ executablePath, args });
  const page = await browser.newPage({ viewport: { width: Number(width), height: 800 } });
  const url = pathToFileURL(path).href;
  const found = { errors: [], requests: [], backgrounds: [], seen: [] };
  page.on("console", (message) => found.errors.push(message.text()));
  page.on("pageerror", (error) => found.errors.push(error.message));
  page.on("dialog", (dialog) => { found.errors.push("a dialog"); dialog.dismiss(); });
  page.on("request", (request) => request.url() === url || found.requests.push(request.url()));
  await page.goto(url);
  found.seen.push(await page.evaluate(look));
  const actions = {
    click: (name) => page.locator("#graph").getByText(name, { exact: true }).first().click(),
    press: (key) => page.keyboard.press(key),
    type: (text) => page.keyboard.type(text),
  };
  for (const step of steps) {
    const [, action, argument] = step.match(/^(\w+):(.*)$/s);
    await actions[action](argument);
    found.seen.push(await page.evaluate(look));
  }
  for (const colorScheme of ["light", "dark"]) {
    await page.emulateMedia({ colorScheme });
    found.backgrounds.push(await page.evaluate(() => document.body && getComputedStyle(document.body).backgroundColor));
  }
  console.log(JSON.stringify(found));
  await browser.close();
}

main();
