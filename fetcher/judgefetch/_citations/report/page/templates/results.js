"use strict";
// Every answer is an entry. One that came compressed gets its element only when it is first shown.
const STEP = 200;
const ENTITIES = { "&amp;": "&", "&lt;": "<", "&gt;": ">", "&#34;": '"', "&#39;": "'" };
const byId = (id) => document.getElementById(id);
const controls = byId("controls");
const list = byId("answers");
const total = Number(list.dataset.total);
const blocks = [...list.querySelectorAll("script")];
const entries = [...list.querySelectorAll(".answer")].map((element) => ({
  anchor: element.id,
  facets: element.dataset.facets,
  element,
}));
let matches = entries;
let limit = STEP;
let opensAll = null; // Until a control says otherwise, each answer is as the page was written.
let linked = null;
let closedForScreen = [];
let pendingSearch;

const has = (facets, facet) => ` ${facets} `.includes(` ${facet} `);
const simplified = (text) => text.replace(/\s+/g, " ").toLowerCase();
const chosen = (...names) => names.map((name) => controls.elements[name].value).filter(Boolean);

function elementOf(entry) {
  if (!entry.element) {
    const template = document.createElement("template");
    template.innerHTML = entry.html; // It was escaped when the page was written.
    entry.element = document.adoptNode(template.content.firstElementChild);
  }
  return entry.element;
}

function textOf(entry) {
  entry.text ??= simplified(
    (entry.html ?? entry.element.outerHTML)
      .replace(/<a class="tag.*?<\/a>/g, "")
      .replace(/<(br|p|li|td|th|h\d)>/g, " ")
      .replace(/<[^>]*>/g, "")
      .replace(/&nbsp;/g, " ")
      .replace(/&[#\w]+;/g, (entity) => ENTITIES[entity] ?? entity),
  );
  return entry.text;
}

// The chosen facets that single claims have too.
function claimFacets() {
  return chosen("fault", "verdict", "slice").filter((facet) => !facet.startsWith("group:"));
}

function prepare(entry, facets) {
  const element = elementOf(entry);
  const claims = [...element.querySelectorAll(".claim")];
  const wanted = new Set(
    claims.filter((claim) => facets.every((facet) => has(claim.dataset.facets, facet))),
  );
  const isNarrowed = facets.length > 0 && wanted.size > 0 && entry !== linked;
  element.classList.toggle("narrowed", isNarrowed);
  for (const claim of claims) claim.hidden = isNarrowed && !wanted.has(claim);
  if (opensAll !== null && !element.isConnected) element.open = opensAll;
  return element;
}

function show() {
  const shown = matches.slice(0, limit);
  if (linked && !shown.includes(linked)) shown.unshift(linked);
  const facets = claimFacets();
  const elements = shown.map((entry) => prepare(entry, facets));
  // Putting the same answers back would lose the reader's place and focus.
  if (elements.length !== list.children.length || elements.some((each, n) => each !== list.children[n])) {
    list.replaceChildren(...elements);
  }
  const counts = `Showing ${shown.length.toLocaleString("en")} of ${total.toLocaleString("en")} answers`;
  let rest = ", the worst first.";
  if (entries.length < total) rest = ". The rest are loading.";
  else if (matches.length < total) rest = `. The filters match ${matches.length.toLocaleString("en")}.`;
  byId("shown").textContent = counts + rest;
  byId("more").hidden = matches.length <= limit;
  byId("open-all").textContent = opensAll ? "Close all" : "Open all";
}

function match() {
  const facets = chosen("outcome", "fault", "verdict", "slice");
  const words = simplified(controls.elements.search.value).trim();
  matches = entries.filter(
    (entry) =>
      facets.every((facet) => has(entry.facets, facet)) && (!words || textOf(entry).includes(words)),
  );
}

function openAll(isOpen) {
  opensAll = isOpen;
  list.replaceChildren();
  show();
}

function filter() {
  linked = null;
  limit = STEP;
  match();
  openAll(chosen("outcome", "search").length + claimFacets().length > 0);
}

function followLink() {
  const name = location.hash.slice(1);
  const anchor = name.split("/")[0];
  const entry = entries.find((each) => each.anchor === anchor);
  if (!entry) return;
  linked = entry;
  show();
  entry.element.open = true;
  point(byId(name) ?? entry.element);
}

function point(element) {
  document.querySelector(".pointed")?.classList.remove("pointed");
  element.classList.add("pointed");
  element.scrollIntoView();
}

function decoded(base64) {
  if (Uint8Array.fromBase64) return Uint8Array.fromBase64(base64);
  return Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
}

function unpack(block) {
  const bytes = decoded(block.textContent);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream).json();
}

async function start() {
  for (const block of blocks) block.remove();
  controls.hidden = false;
  show();
  followLink();
  if (blocks.length === 0) return;
  // One piece at a time, so that the page can be drawn and used meanwhile.
  while (blocks.length > 0) entries.push(...(await unpack(blocks.shift())));
  match();
  show();
  if (!linked) followLink();
}

controls.addEventListener("submit", (event) => event.preventDefault());
controls.addEventListener("input", (event) => {
  clearTimeout(pendingSearch);
  if (event.target.name === "search") pendingSearch = setTimeout(filter, 150);
  else filter();
});
byId("open-all").addEventListener("click", () => openAll(!opensAll));
byId("print").addEventListener("click", () => print());
byId("more").addEventListener("click", () => {
  limit += STEP;
  show();
});
document.addEventListener("click", (event) => {
  const target = event.target.closest("[data-show], [data-find], [data-claim], a[href^='#']");
  if (!target) return;
  const answer = target.closest(".answer");
  if (target.dataset.show) {
    controls.reset();
    controls.elements.slice.value = target.dataset.show;
    filter();
    byId("shown").scrollIntoView();
  } else if (target.dataset.find) {
    linked = entries.find((entry) => entry.element === answer);
    show();
    point(answer.querySelector(`[data-claim="${target.dataset.find}"]`) ?? answer);
  } else if (getSelection().isCollapsed || target.hash) {
    event.preventDefault();
    location.hash = target.hash ?? `${answer.id}/${target.dataset.claim}`;
    followLink();
  }
});
addEventListener("hashchange", followLink);
addEventListener("beforeprint", () => {
  const screenLimit = limit;
  limit = Infinity;
  show();
  limit = screenLimit;
  closedForScreen = [...closedForScreen, ...document.querySelectorAll("details:not([open])")];
  for (const details of closedForScreen) details.open = true;
});
addEventListener("afterprint", () => {
  for (const details of closedForScreen.splice(0)) details.open = false;
  show();
});
start();
