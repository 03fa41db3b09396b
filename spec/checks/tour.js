// For browser.js: goes through a report as a reader with a phone would, and says what was seen.
"use strict";
const fs = require("fs");

async function resize(page, width) {
  await page.setViewport({ width, height: 800 });
  await page.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))));
}

async function until(isDone) {
  for (let tries = 0; tries < 300; tries++) {
    if (await isDone()) return;
    await new Promise((done) => setTimeout(done, 50));
  }
  throw new Error(`it never came true: ${isDone}`);
}

async function openAnew(page, url) {
  await page.goto("about:blank");
  await page.goto(url);
}

async function tap(page, selector) {
  const { x, y } = await page.$eval(selector, (element) => {
    element.scrollIntoView({ block: "center" });
    const place = element.getClientRects()[0];
    return { x: place.left + place.width / 2, y: place.top + place.height / 2 };
  });
  await page.touchscreen.tap(x, y);
}

async function followFinding(page, downloads) {
  await tap(page, "#findings a");
  await until(() => page.$(".moment:target"));
  const found = await page.$eval(".moment:target", (figure) => {
    const { top } = figure.getBoundingClientRect();
    return { address: location.hash, isInView: top >= 0 && top < innerHeight / 2, text: figure.innerText };
  });
  found.file = `${downloads}/${await page.$eval(".moment:target a[download]", (link) => link.download)}`;
  await tap(page, ".moment:target a[download]");
  await until(() => fs.existsSync(found.file) && fs.statSync(found.file).size > 0);
  return found;
}

async function readChart(page) {
  const readout = () => page.$eval("#use .readout", (output) => output.textContent), found = {};
  await page.focus("#use .columns");
  await page.keyboard.press("ArrowRight");
  found.first = await readout();
  await page.keyboard.press("Tab");
  for (const key of ["ArrowRight", "ArrowDown"]) await page.keyboard.press(key);
  found.below = await readout();
  await tap(page, "#use .columns > :nth-child(90)");
  await until(async () => await readout() !== found.below);
  found.tapped = await readout();
  found.address = await page.evaluate(() => location.hash);
  await openAnew(page, await page.evaluate(() => location.href));
  found.reopened = await readout();
  return found;
}

async function filterAndReturn(page) {
  const LIST = ".list:not(.few)";
  const shown = () => page.$eval(`${LIST} tbody`, (body) => [...body.rows].filter((row) => row.offsetHeight).map((row) => row.cells[0].textContent));
  await page.type(`${LIST} input`, "big  LOAD");
  const found = { typed: await shown() };
  await page.goto("about:blank");
  await page.goBack();
  await resize(page, 390);
  found.keptText = await page.$eval(`${LIST} input`, (input) => input.value);
  found.afterReturn = await shown();
  return found;
}

async function tour(page, url, downloads) {
  const found = {};
  await openAnew(page, url);
  await resize(page, 390);
  if (await page.$(".long > div[tabindex]")) {
    await tap(page, ".long > div[tabindex]");
    await until(() => page.$(".long > div:focus"));
    found.linesOfOpenName = await page.$eval(".long > div:focus", (text) => text.clientHeight / parseFloat(getComputedStyle(text).lineHeight));
  }
  if (await page.$("#use .heat")) {
    found.moment = await followFinding(page, downloads);
    found.chart = await readChart(page);
  }
  await openAnew(page, url);
  if (await page.$(".list:not(.few)")) found.filter = await filterAndReturn(page);
  return found;
}

module.exports = { resize, tour };
