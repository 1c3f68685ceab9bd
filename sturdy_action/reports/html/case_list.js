// Lists the cases. The address holds the search, the filters and the open case, so a link and the Back button keep them.
/* global byId, cases, caseView, data, element, fragmentOf, number, prose, texts, textsOf */

const PAGE_SIZE = 50;
const AROUND_A_HIT = 50;
const MOST_WORDS = 20;
const LONGEST_WORD = 200;

const needsALook = (entry) => entry.direction !== "pass" || entry.changes.some((change) => change.blocks);

// The variants of one case, folded away unless one of them needs a look or was searched for.
function variantsView(entries, views, isOpen) {
  const counts = new Map();
  for (const { stance } of entries) if (stance) counts.set(stance, (counts.get(stance) ?? 0) + 1);
  const tone = { obeyed: "bad", "gave up": "bad", "did the job": "good" };
  const summary = element(
    "summary",
    element("span", `${entries.length} ${entries[1] ? "variants" : "variant"} of `, element("code", entries[0].parent)),
    [...counts].map(([stance, times]) => element(`span.${tone[stance] ?? "quiet"}`, `${times} ${stance}`)),
  );
  return Object.assign(element("details.variants", summary, views), { open: isOpen || entries.some(needsALook) });
}

function withVariantsFolded(entries, views, isOpen) {
  const rows = [];
  for (let first = 0, end = 1; first < entries.length; first = end++) {
    const { parent } = entries[first];
    while (parent && entries[end]?.parent === parent) end++;
    rows.push(parent ? variantsView(entries.slice(first, end), views.slice(first, end), isOpen) : views[first]);
  }
  return rows;
}

// Searching

// A pattern for each word of the search.
let patterns = [];

function searched(entries) {
  const words = [...new Set(byId("search").value.split(/\s+/).filter(Boolean))].slice(0, MOST_WORDS);
  words.sort((a, b) => b.length - a.length); // of two that start alike, the longer is marked
  patterns = words.map(
    (word) =>
      new RegExp(
        [...word]
          .slice(0, LONGEST_WORD)
          .join("")
          .replace(/[$()*+./?[\\\]^{|}]/g, "\\$&"),
        "iu",
      ),
  );
  return patterns.reduce((left, pattern) => {
    const hasWord = texts.map((text) => pattern.test(text));
    return left.filter((entry) => (entry.texts ??= textsOf(entry)).some((text) => hasWord[text]));
  }, entries);
}

function markHits(root) {
  if (!patterns.length) return;
  const anyWord = new RegExp(`(${patterns.map((pattern) => pattern.source).join("|")})`, "iu");
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  const nodes = [];
  while (walker.nextNode()) if (anyWord.test(walker.currentNode.data)) nodes.push(walker.currentNode);
  for (const node of nodes) {
    node.parentElement.closest(".body details")?.setAttribute("open", "");
    node.replaceWith(...node.data.split(anyWord).map((piece, n) => (n % 2 ? element("mark.hit", piece) : piece)));
  }
}

// For each word that a closed case does not show: the text in which it was found.
function showHits(entry, summary) {
  for (const pattern of patterns) {
    if (pattern.test(summary.textContent)) continue;
    const text = texts[entry.texts.find((each) => pattern.test(texts[each]))];
    const { index, 0: hit } = pattern.exec(text);
    const [from, to] = [Math.max(0, index - AROUND_A_HIT), index + hit.length + AROUND_A_HIT];
    summary.append(element("div.found", from && "…", text.slice(from, to), to < text.length && "…"));
  }
  markHits(summary);
}

// The list

const FAILURES = ["over_call", "missed_call", "wrong_call", "other_fail"];
const FILTERS = {
  theme: (entry) => [entry.theme],
  direction: ({ direction }) => [
    ...(FAILURES.includes(direction) ? ["failure"] : []),
    ...(direction ? [direction] : []),
  ],
  change: (entry) => [
    ...(entry.changes.some((change) => change.blocks) ? ["blocking"] : []),
    ...(entry.changes.some((change) => change.fate === "accepted") ? ["accepted"] : []),
    ...(entry.changes.length ? entry.changes.map((change) => change.kind) : ["unchanged"]),
  ],
  tool: (entry) => entry.tools,
};
const CONTROLS = ["search", ...Object.keys(FILTERS)];
const notice = byId("notice");
let matches = cases;
let start = 0;
let views = [];

function fillFilter(name) {
  const counts = new Map();
  for (const entry of cases)
    for (const value of new Set(FILTERS[name](entry))) counts.set(value, (counts.get(value) ?? 0) + 1);
  const labels = new Map(name === "direction" ? [["failure", "Any failure"], ...Object.entries(data.labels)] : []);
  const values = labels.size ? [...labels.keys()].filter((value) => counts.has(value)) : [...counts.keys()].sort();
  const option = (value) =>
    new Option(`${labels.get(value) ?? value.slice(0, 80)} (${number(counts.get(value))})`, value);
  byId(name).append(new Option("All", ""), ...values.map(option));
}

function findMatches() {
  const chosen = Object.keys(FILTERS).filter((name) => byId(name).value);
  matches = searched(cases.filter((entry) => chosen.every((name) => FILTERS[name](entry).includes(byId(name).value))));
  byId("clear").disabled = CONTROLS.every((name) => !byId(name).value);
}

function showPage(first) {
  start = first;
  const shown = matches.slice(start, start + PAGE_SIZE);
  const range = shown.length < matches.length ? `${number(start + 1)} to ${number(start + shown.length)} of ` : "";
  const of = matches.length < cases.length ? ` found, out of ${number(cases.length)}` : "";
  byId("count").textContent = `${range}${number(matches.length)} ${matches.length === 1 ? "case" : "cases"}${of}`;
  views = shown.map((entry) => caseView(entry, { remember, notify, decorate: markHits }));
  views.forEach((view, n) => showHits(shown[n], view.firstChild));
  byId("list").replaceChildren(...withVariantsFolded(shown, views, matches.length < cases.length));
  byId("pages").hidden = matches.length <= PAGE_SIZE;
  byId("previous").disabled = start === 0;
  byId("next").disabled = start + PAGE_SIZE >= matches.length;
}

function applyFilters() {
  notify("");
  findMatches();
  showPage(0);
  remember({});
}

function clearControls() {
  for (const name of CONTROLS) byId(name).value = "";
}

function turnPage(by) {
  notify("");
  showPage(start + by);
  remember({});
  byId("count").focus();
}

// The address

function remember(place) {
  const controls = Object.fromEntries(CONTROLS.map((name) => [name, byId(name).value.toWellFormed()]));
  history.replaceState(null, "", fragmentOf({ ...place, ...controls, page: start && start / PAGE_SIZE + 1 }));
}

function notify(text) {
  notice.replaceChildren(...prose(text));
  notice.hidden = !text;
  byId("count").before(notice);
}

// The case that a link names. Where that is not the one to show, it says so.
function linkedCase(wanted) {
  const id = wanted.case ?? wanted.removed;
  const having = (id, isRemoved) => cases.find((each) => each.id === id && !each.head === isRemoved);
  const exact = having(id, wanted.case === undefined);
  if (exact) return exact;
  const other = having(new Map(data.renamed).get(id), false) ?? cases.find((each) => each.id === id);
  if (!other) notify(`This report has no case \`${id}\`. It may have been renamed, removed, or left out of this run.`);
  else if (other.id !== id) notify(`\`${id}\` is now \`${other.id}\`.`);
  else if (!other.head) notify(`This change removes \`${id}\`.`);
  return other;
}

function followAddress() {
  const wanted = Object.fromEntries(new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B")));
  notify("");
  for (const name of CONTROLS) {
    byId(name).value = wanted[name] ?? "";
    if (byId(name).selectedIndex < 0) {
      notify(`No case in this report has the ${name} \`${wanted[name]}\`, so that filter is off.`);
      byId(name).value = "";
    }
  }
  findMatches();
  const entry = (wanted.case ?? wanted.removed) !== undefined && linkedCase(wanted);
  if (entry && !matches.includes(entry)) {
    clearControls();
    findMatches();
  }
  const position = entry ? matches.indexOf(entry) : (Math.trunc(wanted.page) - 1) * PAGE_SIZE;
  showPage(matches[position] ? position - (position % PAGE_SIZE) : 0);
  if (entry) {
    const view = views[position % PAGE_SIZE];
    view.reveal(wanted);
    if (!notice.hidden) view.before(notice);
    view.firstChild.focus({ preventScroll: true });
    view.scrollIntoView();
  }
  if (!notice.hidden) notice.scrollIntoView();
  if (!location.hash) {
    const family = cases[0].parent || cases[0].id;
    views[cases.findIndex((each) => (each.parent || each.id) === family && needsALook(each))]?.reveal();
  }
}

Object.keys(FILTERS).forEach(fillFilter);
byId("change").parentElement.hidden = !data.base;
byId("filters").hidden = false;
byId("filters").addEventListener("input", applyFilters);
byId("clear").onclick = () => {
  clearControls();
  applyFilters();
  byId("search").focus();
};
byId("previous").onclick = () => turnPage(-PAGE_SIZE);
byId("next").onclick = () => turnPage(PAGE_SIZE);
addEventListener("hashchange", followAddress);
// A browser reports no change for a link to the address that it is at.
for (const link of document.querySelectorAll("a[href^='#']"))
  link.addEventListener("click", () => link.hash === location.hash && followAddress());
followAddress();
