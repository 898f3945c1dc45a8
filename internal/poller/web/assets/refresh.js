// Keeps the server-rendered page fresh. Every page works without this script.
"use strict";

const root = document.documentElement;
const byID = (id) => document.getElementById(id);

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

// Replaces each part marked data-live by the server's present one. Of
// overlapping requests only the latest counts.
let latest = 0;
async function refresh() {
  const mine = ++latest;
  let fresh = null;
  try {
    const response = await fetch(location.pathname + location.search, { signal: AbortSignal.timeout(10000) });
    fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  } catch {
    // Reported below.
  }
  if (mine !== latest) return;
  byID("offline").hidden = Boolean(fresh?.getElementById("notices"));
  if (!byID("offline").hidden) return;

  document.title = fresh.title;
  const focused = document.activeElement?.getAttribute("href");
  for (const part of document.querySelectorAll("[data-live]")) {
    const next = fresh.getElementById(part.id);
    if (!next || next.isEqualNode(part)) continue;
    const hadFocus = part.contains(document.activeElement);
    part.replaceWith(next);
    if (hadFocus) {
      [...next.querySelectorAll("a")].find((a) => a.getAttribute("href") === focused)?.focus({ preventScroll: true });
    }
  }
}

let paused = false;
async function keepFresh() {
  // Replacing the page would take away text that the reader has selected.
  if (!paused && !document.hidden && getSelection().type !== "Range") await refresh();
  setTimeout(keepFresh, 2000);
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
  });
  if (byID("search")) searchAsTyped(byID("search"));
  setTimeout(keepFresh, 2000);
});
