// Opens reports in headless Chromium, and prints a line of JSON on what it finds in each.
//
// usage: node browser.js CHROMIUM REPORT...
"use strict";
const { chromium } = require("playwright-core");
const { pathToFileURL } = require("url");
const [executablePath, ...reports] = process.argv.slice(2);

// Runs in the page: clicks twice on the title of every column of numbers.
function trySorting() {
  const found = { columns: 0, reordered: 0, unsorted: 0 };
  for (const title of document.querySelectorAll("th.n")) {
    const rows = title.closest("table").tBodies[0].rows;
    const values = () => [...rows].map((row) => row.cells[title.cellIndex].dataset.v).filter(Boolean).map(Number);
    title.removeAttribute("aria-sort");
    title.querySelector("button").click();
    const descending = values();
    title.querySelector("button").click();
    const ascending = values();
    found.columns += 1;
    found.reordered += String(descending) !== String(ascending);
    found.unsorted += ascending.some((value, at) => value < ascending[at - 1] || value !== descending.at(-1 - at));
  }
  return found;
}

// Runs in the page: what a reader at this width can see.
function measure() {
  const width = document.documentElement.clientWidth;
  const boxes = [...document.querySelectorAll(".scroll")];
  const rankings = [...document.querySelectorAll("th.ranking")];
  const isWide = (box) => box.scrollWidth > box.clientWidth + 1;
  const edge = (element) => element.getBoundingClientRect().right;
  return {
    overflow: document.documentElement.scrollWidth - width,
    rankings: rankings.length,
    hiddenRankings: rankings.filter((title) => edge(title) > edge(title.closest(".scroll")) + 1).length,
    unsignedScrolls: boxes.filter((box) => isWide(box) && box.parentNode.querySelector(".hint").hidden).length,
    unfiltered: boxes.filter((box) => !box.parentNode.querySelector("input")).length,
  };
}

// With the keyboard alone, filters the longest list by its last row's name, sorts it, and opens a folded name.
async function tryKeyboard(page) {
  const lists = page.locator(".list");
  const lengths = await lists.evaluateAll((all) => all.map((list) => list.querySelector("tbody").rows.length));
  const list = lists.nth(lengths.indexOf(Math.max(...lengths)));
  const texts = await list.locator("tbody tr").evaluateAll((rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent)));
  const wanted = texts.at(-1)[0].slice(-20).trim();
  const found = { expected: texts.filter((cells) => cells.join("\n").toLowerCase().includes(wanted.toLowerCase())).length };
  await list.locator("input").focus();
  await page.keyboard.insertText(wanted.toUpperCase());
  found.shown = await list.locator("tbody tr:visible").count();
  await page.keyboard.type("no row has this");
  found.none = await list.locator("tbody tr:visible").count();
  await list.locator("input").fill("");
  for (const key of ["Tab", "Tab", "Enter"]) await page.keyboard.press(key);
  found.sorted = await list.locator("th").first().getAttribute("aria-sort");
  const folded = page.locator("details").first();
  if (await folded.count()) {
    await folded.locator("summary").press("Enter");
    found.opened = await folded.evaluate((details) => details.open);
  }
  return found;
}

async function inspect(browser, report) {
  const page = await browser.newPage();
  const url = pathToFileURL(report).href;
  const found = { errors: [], requests: [], backgrounds: [] };
  page.on("console", (message) => found.errors.push(message.text()));
  page.on("pageerror", (error) => found.errors.push(error.message));
  page.on("request", (request) => request.url() === url || found.requests.push(request.url()));
  await page.goto(url);
  found.findings = (await page.locator("#findings li").allTextContents()).join("\n");
  found.text = await page.locator("body").innerText();
  found.widths = [];
  for (const width of [1280, 390]) {
    await page.setViewportSize({ width, height: 800 });
    await page.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))));
    found.widths.push({ ...(await page.evaluate(measure)), keyboard: await tryKeyboard(page) });
    await page.reload();
  }
  found.sorting = await page.evaluate(trySorting);
  found.scripts = await page.locator("script").count();
  found.cells = await page.locator("td").allTextContents();
  for (const colorScheme of ["light", "dark"]) {
    await page.emulateMedia({ colorScheme });
    found.backgrounds.push(await page.evaluate(() => getComputedStyle(document.body).backgroundColor));
  }
  await page.close();
  return found;
}

async function main() {
  const args = ["--disable-background-networking", "--disable-component-update", "--disable-sync"];
  const browser = await chromium.launch({ executablePath, args });
  for (const report of reports) {
    console.log(JSON.stringify(await inspect(browser, report)));
  }
  await browser.close();
}

main();
