"use strict";
document.documentElement.className = "scripted";

const VERDICTS = {
  broken: ["Broken", "lead nowhere"],
  mended: ["Mended", "since the baseline"],
  known: ["Known", "from the baseline"],
  unchecked: ["Unchecked", "we could not tell"],
  redirected: ["Redirected", "work, but have moved"],
  warning: ["Warnings", "from the audit"],
};
const ALWAYS_SHOWN = ["broken", "unchecked", "redirected"];
// Only so much is drawn at a time, which keeps a huge report quick.
const GROUPS = { first: 50, more: 200 };
const ROWS = { first: 8, more: 500 };

const byId = (id) => document.getElementById(id);
const number = (count) => count.toLocaleString("en");
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

// Strings become text nodes, so nothing from a page is ever parsed as markup.
function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

function address(url) {
  if (!/^https?:\/\//i.test(url)) return element("span", "url", url);
  return Object.assign(element("a", "url", url), { href: url, target: "_blank", rel: "noopener" });
}

// One row for each place that has a problem. A seed that nothing links to gets a row with no page.
function readRows() {
  const { pages, problems } = JSON.parse(byId("data").textContent);
  return problems.flatMap(([verdict, target, cause, places]) => {
    const problem = { verdict, target, cause };
    return (places.length ? places : [[null, null, ""]]).map(([index, line, text]) => {
      const page = pages[index] ?? null;
      return { problem, page, line, text, words: [target, cause, page, text].join("\n").toLowerCase() };
    });
  });
}

function groupBy(rows, key) {
  const groups = new Map();
  for (const row of rows) {
    if (!groups.has(row[key])) groups.set(row[key], []);
    groups.get(row[key]).push(row);
  }
  return [...groups.values()];
}

// The rows come in order of verdict, and the sort is stable, so that order settles ties.
function sortGroups(groups, order, byPage) {
  const { compare } = new Intl.Collator("en", { numeric: true });
  const url = ([row]) => (byPage ? (row.page ?? "") : row.problem.target);
  const orders = {
    verdict: () => 0,
    count: (a, b) => b.length - a.length,
    url: (a, b) => compare(url(a), url(b)),
    cause: ([a], [b]) => compare(a.problem.cause, b.problem.cause),
  };
  return groups.sort(orders[order]);
}

function drawSome(parent, items, draw, { first, more }, start = 0) {
  const end = start + (start ? more : first);
  parent.append(...items.slice(start, end).map(draw));
  const left = items.length - end;
  if (left <= 0) return;
  const label = left > more ? `Show ${more} more of ${number(left)}` : `Show ${left} more`;
  const button = element("button", "more", label);
  button.onclick = () => {
    const position = parent.children.length - 1;
    button.remove();
    drawSome(parent, items, draw, { first, more }, end);
    parent.children[position].querySelector("summary, a")?.focus();
  };
  parent.append(button);
}

const badge = ({ verdict }) => element("span", `badge ${verdict}`, verdict);
const lineOf = ({ line }) => element("span", "line", line === null ? "" : `line ${line}`);
const pageOf = ({ page }) => (page === null ? element("span", "cause", "A starting point") : address(page));
const causeOf = ({ cause }) => element("span", "cause", cause);
const textOf = ({ problem, text }) => element(text && problem.verdict !== "warning" ? "q" : "span", "text", text);

function card(heading, count, rows, drawRow) {
  const body = element("div", "rows");
  drawSome(body, rows, drawRow, ROWS);
  const summary = element("summary", "", ...heading, element("span", "count", count));
  return Object.assign(element("details", "group", summary, body), { open: true });
}

function targetCard(rows) {
  const { problem, page } = rows[0];
  const heading = [badge(problem), element("span", "what", address(problem.target), causeOf(problem))];
  const count = page === null ? "" : counted(rows.length, "place");
  return card(heading, count, rows, (row) => element("div", "row", lineOf(row), pageOf(row), textOf(row)));
}

function pageCard(rows) {
  rows.sort((a, b) => a.line - b.line);
  return card([element("span", "what", pageOf(rows[0]))], counted(rows.length, "problem"), rows, (row) => {
    const what = element("span", "what", address(row.problem.target), causeOf(row.problem));
    return element("div", "row by-page", lineOf(row), badge(row.problem), what, textOf(row));
  });
}

function drawVerdicts(rows) {
  for (const [verdict, [name, meaning]] of Object.entries(VERDICTS)) {
    const own = rows.filter((row) => row.problem.verdict === verdict);
    if (!own.length && !ALWAYS_SHOWN.includes(verdict)) continue;
    const count = verdict === "warning" ? own.length : groupBy(own, "problem").length;
    const box = Object.assign(element("input", ""), { type: "checkbox", value: verdict, checked: true });
    const words = [element("b", "", number(count)), element("span", "", name), element("small", "", meaning)];
    byId("verdicts").append(element("label", count ? verdict : "none", box, ...words));
  }
}

function draw(rows) {
  const words = byId("filter").value.toLowerCase().split(/\s+/);
  const wanted = new Set([...document.querySelectorAll("#verdicts :checked")].map((box) => box.value));
  const byPage = document.querySelector("#grouping :checked").value === "page";
  const found = rows.filter((row) => wanted.has(row.problem.verdict) && words.every((w) => row.words.includes(w)));
  const groups = sortGroups(groupBy(found, byPage ? "page" : "problem"), byId("order").value, byPage);
  const places = found.filter((row) => row.page !== null).length;
  let shown = `${counted(groups.length, byPage ? "page" : "target")}, ${counted(places, "place")}`;
  if (!found.length) shown = rows.length ? "Nothing matches." : "Nothing to report.";
  byId("shown").textContent = shown;
  byId("groups").replaceChildren();
  drawSome(byId("groups"), groups, byPage ? pageCard : targetCard, GROUPS);
}

addEventListener("DOMContentLoaded", () => {
  const rows = readRows();
  drawVerdicts(rows);
  draw(rows);
  byId("app").addEventListener("input", () => draw(rows));
  byId("app").hidden = false;
  byId("plain").remove();
});
