// Opens reports in a headless browser, and prints JSON on what it finds in each.
//
// usage: node browser.js chrome|firefox EXECUTABLE JOBS DOWNLOADS
// JOBS is a file of JSON: for each title, a report's `path`, and whether it `isToured`.
"use strict";
const fs = require("fs");
const puppeteer = require("puppeteer-core");
const { pathToFileURL } = require("url");
const { resize, tour } = require("./tour.js");
const [name, executablePath, jobs, downloads] = process.argv.slice(2);

// Runs in the page: clicks twice on the titles of each list's ranking and of its last column of numbers.
function trySorting() {
  const found = { columns: 0, reordered: 0, unsorted: 0 };
  for (const title of document.querySelectorAll("th.ranking, th.n:not(:has(~ th.n))")) {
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

// Runs in the page: what a reader at this width can see, with each list scrolled to its right end.
function measure() {
  const all = (selector) => [...document.querySelectorAll(selector)];
  const place = (element) => element.getBoundingClientRect();
  const boxes = all(".scroll"), rankings = all("th.ranking"), wide = boxes.filter((box) => box.scrollWidth > box.clientWidth + 1);
  const lines = all("td.long > div").map((text) => Math.round(text.clientHeight / parseFloat(getComputedStyle(text).lineHeight)));
  const found = {
    overflow: document.documentElement.scrollWidth - document.documentElement.clientWidth,
    rankings: rankings.length,
    hiddenRankings: rankings.filter((title) => place(title).right > place(title.closest(".scroll")).right + 1).length,
    unsignedScrolls: wide.filter((box) => box.parentNode.querySelector(".hint").hidden).length,
    unfiltered: boxes.filter((box) => box.querySelector("tbody").rows.length > 8 && !box.parentNode.querySelector("input").offsetWidth).length,
    mostLines: Math.max(0, ...lines),
  };
  for (const box of wide) box.scrollLeft = box.scrollWidth;
  found.lostNames = wide.filter((box) => place(box.querySelector("tbody td")).left < place(box).left - 1).length;
  for (const box of wide) box.scrollLeft = 0;
  return found;
}

// Runs in the page: for the light and the dark look, the classes of the timelines' labels whose contrast is under
// WCAG's 4.5. Firefox cannot be told to prefer a look, so the page's own rule for the dark one is switched.
function looks() {
  const rule = [...document.styleSheets[0].cssRules].find((each) => each.conditionText === "(prefers-color-scheme: dark)");
  const luminance = (colour) => {
    const [red, green, blue] = colour.match(/[\d.]+/g).map((part) => part / 255)
      .map((part) => part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4);
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05;
  };
  const isFaint = (label) => {
    const { color, backgroundColor } = getComputedStyle(label), ratio = luminance(color) / luminance(backgroundColor);
    return Math.max(ratio, 1 / ratio) < 4.5;
  };
  return ["not all", "all"].map((media) => {
    rule.media.mediaText = media;
    const faint = [...document.querySelectorAll(".lane i:not(:empty)")].filter(isFaint).map((label) => label.className);
    return { background: getComputedStyle(document.body).backgroundColor, faint: [...new Set(faint)] };
  });
}

// Runs in the page.
function read() {
  const all = (selector) => [...document.querySelectorAll(selector)];
  return {
    findings: all("#findings li").map((item) => item.textContent).join("\n"),
    text: document.body.innerText,
    cells: all("td").map((cell) => cell.textContent),
    scripts: all("script").length,
    deadLinks: all("a[href^='#']").map((link) => link.hash).filter((hash) => all(hash).length !== 1),
  };
}

// With the keyboard alone, filters the longest list by its last row's name, sorts it, and opens a folded name.
async function tryKeyboard(page) {
  const list = await page.evaluateHandle(() => [...document.querySelectorAll(".list")]
    .sort((a, b) => b.querySelector("tbody").rows.length - a.querySelector("tbody").rows.length)[0]);
  const shown = () => list.evaluate((own) => [...own.querySelector("tbody").rows].filter((row) => row.offsetHeight).length);
  const found = {};
  if (await list.$eval("input", (input) => (input.focus(), input === document.activeElement))) {
    const texts = await list.$$eval("tbody tr", (rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent.toLowerCase())));
    const wanted = texts.at(-1)[0].match(/\S{1,6}(?=\s*$)/)[0];
    found.expected = texts.filter((cells) => cells.some((cell) => cell.includes(wanted))).length;
    await page.keyboard.type(wanted.toUpperCase());
    found.shown = await shown();
    await page.keyboard.type("^^");
    found.none = await shown();
    await list.$eval("input", (input) => input.select());
    for (const key of ["Backspace", "Tab"]) await page.keyboard.press(key);
  } else {
    await list.$eval(".scroll", (box) => box.focus());
  }
  for (const key of ["Tab", "Enter"]) await page.keyboard.press(key);
  found.sorted = await list.$eval("th", (title) => title.getAttribute("aria-sort"));
  const folded = await page.$("details");
  if (folded) {
    await folded.$eval("summary", (summary) => summary.focus());
    await page.keyboard.press("Enter");
    found.opened = await folded.evaluate((details) => details.open);
  }
  return found;
}

async function inspect(browser, job) {
  const page = await browser.newPage();
  const url = pathToFileURL(job.path).href;
  const found = { errors: [], requests: [], widths: [] };
  page.on("console", (message) => found.errors.push(message.text()));
  page.on("pageerror", (error) => found.errors.push(error.message));
  page.on("request", (request) => request.url().startsWith(url) || /^(data|about):/.test(request.url()) || found.requests.push(request.url()));
  await resize(page, 1280);
  await page.goto(url);
  Object.assign(found, await page.evaluate(read));
  for (const width of [1280, 390]) {
    await resize(page, width);
    found.widths.push(await page.evaluate(measure));
  }
  found.keyboard = await tryKeyboard(page);
  found.sorting = await page.evaluate(trySorting);
  found.looks = await page.evaluate(looks);
  if (job.isToured) found.tour = await tour(page, url, downloads);
  await page.close();
  return found;
}

// Neither browser may keep a page in memory, since that would not show whether a filter is applied again.
const OPTIONS = {
  chrome: {
    args: ["--no-sandbox", "--disable-component-update", "--disable-features=BackForwardCache"],
    downloadBehavior: { policy: "allow", downloadPath: downloads },
  },
  firefox: {
    extraPrefsFirefox: {
      "browser.download.folderList": 2,
      "browser.download.dir": downloads,
      "browser.download.alwaysOpenPanel": false,
      "browser.sessionhistory.max_total_viewers": 0,
    },
  },
};

async function main() {
  const browser = await puppeteer.launch({ browser: name, executablePath, ...OPTIONS[name] });
  try {
    const found = {};
    for (const [title, job] of Object.entries(JSON.parse(fs.readFileSync(jobs)))) found[title] = await inspect(browser, job);
    console.log(JSON.stringify(found));
  } catch (error) {
    console.error(error); // closing the browser may raise another
    process.exitCode = 1;
  } finally {
    await browser.close();
  }
}

main();
