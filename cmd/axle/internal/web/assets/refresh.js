// Keeps the server-rendered page fresh. Every page works without this script.
"use strict";

const root = document.documentElement;
const byID = (id) => document.getElementById(id);
const sleep = (ms) => new Promise((wake) => setTimeout(wake, ms));

// Storage may be forbidden; the theme then lasts for one page.
function storedTheme(theme) {
  try {
    return theme ? localStorage.setItem("axle-theme", theme) : localStorage.getItem("axle-theme");
  } catch {
    return null;
  }
}
root.dataset.theme = storedTheme() ?? "";

function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  root.dataset.theme = (root.dataset.theme || system) === "dark" ? "light" : "dark";
  storedTheme(root.dataset.theme);
}

// A part marked data-hold stays as it is while some of it is selected.
function held(node) {
  if (!node.matches?.("[data-hold]")) return false;
  const selected = !getSelection().isCollapsed && getSelection().containsNode(node, true);
  return node.classList.toggle("held", selected);
}

// Makes a node like the fresh one by changing as little as it can, since a
// selection, the focus and a click all belong to the nodes that are there.
function patch(node, fresh) {
  if (held(node) || node.isEqualNode(fresh)) return;
  if (node.nodeType !== Node.ELEMENT_NODE) {
    node.data = fresh.data;
    return;
  }
  for (const name of node.getAttributeNames()) {
    if (!fresh.hasAttribute(name) && name !== "open") node.removeAttribute(name); // The reader opens details.
  }
  for (const { name, value } of fresh.attributes) {
    if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  }

  // Children pair up by their kind and key, and those alike by their order.
  const kind = (child) => `${child.nodeName} ${child.id || child.dataset?.key || ""}`;
  const spare = new Map();
  for (const child of node.childNodes) {
    spare.set(kind(child), [...(spare.get(kind(child)) ?? []), child]);
  }
  const wanted = [...fresh.childNodes].map((child) => {
    const kept = spare.get(kind(child))?.shift();
    if (kept) patch(kept, child);
    return kept ?? child;
  });
  for (const child of [...spare.values()].flat()) {
    if (held(child)) wanted.splice([...node.childNodes].indexOf(child), 0, child);
    else child.remove();
  }
  wanted.forEach((child, i) => {
    if (node.childNodes[i] !== child) node.insertBefore(child, node.childNodes[i] ?? null);
  });
}

// A row that moves loses the focus and the selection, so they are put back.
function keepingPlace(change) {
  const focused = document.activeElement;
  const { anchorNode, anchorOffset, focusNode, focusOffset, isCollapsed } = getSelection();
  change();
  if (focused !== document.activeElement) focused.focus({ preventScroll: true });
  if (!isCollapsed && anchorNode.isConnected && focusNode.isConnected) {
    const within = (node, offset) => Math.min(offset, node.length ?? node.childNodes.length);
    getSelection().setBaseAndExtent(anchorNode, within(anchorNode, anchorOffset), focusNode, within(focusNode, focusOffset));
  }
}

// Nothing moves between a press and its click. The wait is bounded, because a
// menu or a drag can swallow the release.
let pressEnded = null;
addEventListener("pointerdown", () => {
  const released = new Promise((wake) => addEventListener("pointerup", wake, { once: true }));
  pressEnded = Promise.race([released, sleep(3000)]).then(() => sleep(50));
});

let paused = false;
let offline = false;
let shownAt = new Date();

function tellIfStale() {
  byID("offline").hidden = !offline;
  byID("paused").hidden = !paused || offline;
  for (const time of document.querySelectorAll(".stale time")) time.textContent = shownAt.toLocaleTimeString();
}

// Brings each part marked data-live up to date. Of overlapping requests only
// the latest counts.
let latest = 0;
async function refresh() {
  const mine = ++latest;
  let fresh = null;
  try {
    const response = await fetch(location.pathname + location.search, { headers: { "X-Refresh": "1" }, signal: AbortSignal.timeout(10000) });
    fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  } catch {
    // Reported below.
  }
  await pressEnded;
  if (mine !== latest) return;
  offline = !fresh?.getElementById("notices");
  if (!offline) {
    shownAt = new Date();
    document.title = fresh.title;
    keepingPlace(() => {
      for (const part of document.querySelectorAll("[data-live]")) patch(part, fresh.getElementById(part.id) ?? part);
    });
  }
  tellIfStale();
}

async function refreshIfWatched() {
  if (!paused && !document.hidden) await refresh();
}

async function keepFresh() {
  for (;;) {
    await sleep(2000);
    await refreshIfWatched();
  }
}

function searchAsTyped(input) {
  let timer;
  input.addEventListener("input", () => {
    const url = new URL(location);
    url.searchParams.set("q", input.value);
    url.searchParams.delete("page");
    clearTimeout(timer);
    timer = setTimeout(() => {
      history.replaceState(null, "", url.search);
      refresh();
    }, 150);
  });
}

addEventListener("DOMContentLoaded", () => {
  byID("theme").hidden = byID("pause").hidden = false;
  byID("theme").addEventListener("click", switchTheme);
  byID("pause").addEventListener("click", () => {
    paused = !paused;
    byID("pause").textContent = paused ? "Resume" : "Pause";
    tellIfStale();
    refreshIfWatched();
  });
  document.addEventListener("visibilitychange", refreshIfWatched);
  if (byID("search")) searchAsTyped(byID("search"));
  keepFresh();
});
