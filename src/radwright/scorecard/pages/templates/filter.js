// Filters and orders the cases. Without it, the page shows them all. It writes no markup.
"use strict";

const CASES_AT_ONCE = 10;

const byId = (id) => document.getElementById(id);
const selects = ["system", "finding", "kind"].map(byId);
const totals = JSON.parse(byId("cases").dataset.totals);
const cases = [...byId("list").children].map((element) => ({
  element,
  keys: element.dataset.keys.split(" ").map((key) => key.split(":")),
  ranks: element.dataset.ranks.split(" ").map(Number),
}));
let limit = CASES_AT_ONCE;

function show() {
  const wanted = selects.map((select) => select.value);
  const [system, finding, kind] = wanted;
  const fits = (key) => wanted.every((part, n) => part === "" || part === key[n]);
  const matching = cases
    .filter(({ keys }) => (finding === "" && kind === "") || keys.some(fits))
    .sort((a, b) => a.ranks[system] - b.ranks[system]);
  const shown = matching.slice(0, limit);
  byId("list").replaceChildren(...shown.map(({ element }) => element));
  byId("more").hidden = shown.length === matching.length;
  byId("shown").textContent = extent(shown.length, matching.length, totals[wanted.join(":")]);
}

function extent(shown, held, total) {
  if (total === 0) return "No case matches.";
  const rest = held < total ? ` The page holds ${held} of them.` : "";
  return `Showing ${shown} of ${total.toLocaleString("en")}.${rest}`;
}

function refilter() {
  limit = CASES_AT_ONCE;
  show();
  if (byId("cases").getBoundingClientRect().top < 0) byId("cases").scrollIntoView();
}

byId("filter").addEventListener("change", refilter);
byId("more").addEventListener("click", () => {
  const { scrollX, scrollY } = window;
  limit *= 2;
  show();
  window.scrollTo(scrollX, scrollY); // the browser would follow the button down
});
for (const link of document.querySelectorAll("[data-filter]")) {
  link.addEventListener("click", () => {
    link.dataset.filter.split(":").forEach((part, n) => (selects[n].value = part));
    refilter();
  });
}
byId("filter").hidden = false;
show();
