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

async function inspect(browser, report) {
  const page = await browser.newPage();
  const url = pathToFileURL(report).href;
  const found = { errors: [], requests: [], backgrounds: [] };
  page.on("console", (message) => found.errors.push(message.text()));
  page.on("pageerror", (error) => found.errors.push(error.message));
  page.on("request", (request) => request.url() === url || found.requests.push(request.url()));
  await page.goto(url);
  found.sorting = await page.evaluate(trySorting);
  found.scripts = await page.locator("script").count();
  found.cells = await page.locator("td").allTextContents();
  for (const colorScheme of ["light", "dark"]) {
    await page.emulateMedia({ colorScheme });
    found.backgrounds.push(await page.evaluate(() => getComputedStyle(document.body).backgroundColor));
  }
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
