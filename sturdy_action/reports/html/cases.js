"use strict";
// Lists the cases that case_data.py wrote. Their text only ever enters the page as text nodes.

const PAGE_SIZE = 50;
const FOLDED_FROM = 700;
const MOST_COMPARISONS = 1e6;
const SIGNS = { pass: "✓", error: "!", passed: "✓", failed: "✗", "not reached": "–" };

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const texts = data.texts;
const number = (value) => Math.round(value).toLocaleString("en");

function element(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const made = document.createElement(tag);
  made.classList.add(...classes);
  for (const child of children.flat(2)) if (child) made.append(child);
  return made;
}

function button(label, onClick) {
  return Object.assign(element("button", label), { type: "button", onclick: onClick });
}

function prose(text) {
  return text.split(/`([^`]+)`/).map((piece, position) => (position % 2 ? element("code", piece) : piece));
}

// Reading the data

function readCase(row) {
  const [id, argument, theme, about, file, line, url, direction, phrase, changes, tools, head, base, parent, stance] = row;
  return {
    parent: texts[parent],
    stance: texts[stance],
    id: texts[id],
    argument: texts[argument],
    theme: texts[theme],
    about: texts[about],
    place: `${texts[file]}:${line}`,
    url: url && `${texts[url]}#L${line}`,
    direction: texts[direction],
    phrase: texts[phrase],
    changes: changes.map(([kind, fate, said, reasons]) => ({
      kind: texts[kind],
      fate: texts[fate],
      blocks: texts[fate] === "blocks",
      phrase: texts[said],
      reasons: reasons.map((each) => texts[each]),
    })),
    tools: tools.map((each) => texts[each]),
    head,
    base: base === true ? head : base,
    named: [id, theme, about, ...tools],
  };
}

function readSide([opening, trials, firstTrials, shownFirst], name) {
  return { name, shown: shownFirst, trials: trials.map((each, n) => readTrial(each, opening, n, firstTrials)) };
}

function readTrial([direction, phrase, lines, checks, printed, model, tokens, milliseconds], opening, n, firstTrials) {
  let step = 0;
  return {
    title: n < firstTrials ? `Trial ${n + 1}` : `Rerun ${n + 1 - firstTrials}`,
    direction: texts[direction],
    phrase: texts[phrase],
    lines: [...opening, ...lines].map(([label, text, isWrong]) => ({
      // The same call before and after the user's yes is not the same.
      key: `${(step += texts[label] === "user")} ${label} ${text}`,
      label: texts[label],
      text: texts[text],
      isWrong,
    })),
    checks: checks.map(([check, state, reasons]) => ({
      check: texts[check],
      state: texts[state],
      reasons: reasons.map((each) => texts[each]),
    })),
    printed: texts[printed],
    model: texts[model],
    tokens,
    milliseconds,
  };
}

function textsOf(entry) {
  const found = new Set(entry.named);
  for (const [opening, trials] of [entry.head, entry.base].filter(Boolean)) {
    for (const [, text] of opening) found.add(text);
    for (const [, , lines, checks, printed] of trials) {
      for (const [, text] of lines) found.add(text);
      for (const [, , reasons] of checks) for (const reason of reasons) found.add(reason);
      found.add(printed);
    }
  }
  return [...found];
}

const cases = data.cases.map(readCase);
const linkTo = (entry) => `#${entry.head ? "case" : "removed"}=${encodeURIComponent(entry.id)}`;

// Differences

// Runs of items that both lists have, and of items in which they differ, by the longest common subsequence.
function aligned(before, after, keyOf) {
  const [a, b] = [before.map(keyOf), after.map(keyOf)];
  const isSmall = a.length * b.length <= MOST_COMPARISONS;
  const common = Array.from({ length: isSmall ? a.length + 1 : 0 }, () => new Uint16Array(b.length + 1));
  for (let i = common.length - 2; i >= 0; i--) {
    for (let j = b.length - 1; j >= 0; j--) {
      common[i][j] = a[i] === b[j] ? common[i + 1][j + 1] + 1 : Math.max(common[i + 1][j], common[i][j + 1]);
    }
  }
  const runs = [];
  for (let i = 0, j = 0; i < a.length || j < b.length;) {
    const isSame = i < a.length && a[i] === b[j];
    if (runs.at(-1)?.isSame !== isSame) runs.push({ isSame, before: [], after: [] });
    const onlyBefore = j === b.length || (i < a.length && (isSmall ? common[i + 1][j] >= common[i][j + 1] : i <= j));
    if (isSame || onlyBefore) runs.at(-1).before.push(before[i++]);
    if (isSame || !onlyBefore) runs.at(-1).after.push(after[j++]);
  }
  return runs;
}

// Both texts with the words marked in which they differ; or null, if they have too little in common for that to help.
function markedWords(before, after) {
  const words = (text) => text.match(/[\p{L}\p{N}_.]+|\s+|[^]/gu) ?? [];
  const runs = aligned(words(before), words(after), (word) => word);
  const shared = runs.reduce((sum, run) => sum + (run.isSame ? run.after.join("").trim().length : 0), 0);
  if (shared * 2 < Math.min(before.length, after.length)) return null;
  return ["before", "after"].map((side) =>
    runs.map((run) => (run.isSame ? run[side].join("") : run[side].length && element("mark", run[side].join("")))),
  );
}

// One case

function lineView(line, content) {
  const text = element(
    ["user", "reply", "system", "planted"].includes(line.label) ? "div.text" : "div.text.fixed",
    content ?? line.text,
  );
  const isLong = line.text.length > FOLDED_FROM && !line.isWrong;
  const folded = isLong && element("details", element("summary", `${line.text.slice(0, 120)}…`), text);
  const mark = line.isWrong && element("strong.bad", "✗ It went wrong here");
  return element(
    line.isWrong ? "div.line.wrong" : "div.line",
    element("span.label", line.label),
    element("div", folded || text, mark),
  );
}

function differenceView(run, sides) {
  const isPaired = run.before.length === run.after.length;
  const marked = run.before.map(
    (line, n) => isPaired && line.label === run.after[n].label && markedWords(line.text, run.after[n].text),
  );
  const columns = [run.before, run.after].map((lines, side) =>
    element(
      "div",
      element("div.side", `≠ ${sides[side].name}`),
      lines.length
        ? lines.map((line, n) => lineView(line, marked[n] ? marked[n][side] : null))
        : element("p.quiet", "Nothing"),
    ),
  );
  return element("div.columns.differs", columns);
}

function timelineView(sides) {
  const [first, second] = sides.map((side) => side.trials[side.shown].lines);
  if (!second) return first.map((line) => lineView(line));
  return aligned(first, second, (line) => line.key).map((run) =>
    run.isSame ? run.after.map((line) => lineView(line)) : differenceView(run, sides),
  );
}

function verdictView(direction, phrase) {
  const tone = { pass: "good", error: "doubtful" }[direction] ?? "bad";
  return element(`span.${tone}`, `${SIGNS[direction] ?? "✗"} ${phrase}`);
}

function outcomeView(side) {
  const trial = side.trials[side.shown];
  const measures = [
    trial.model,
    trial.tokens && `${number(trial.tokens[0])} tokens in, ${number(trial.tokens[1])} out`,
    trial.milliseconds !== null && `${number(trial.milliseconds)} ms`,
  ].filter(Boolean);
  const checks = trial.checks.map(({ check, state, reasons }) =>
    element(
      "li",
      element(`span.${{ passed: "good", failed: "bad" }[state] ?? "quiet"}`, `${SIGNS[state]} ${state} `),
      element("code", check),
      reasons.map((reason) => element("div.text.reason", reason)),
    ),
  );
  const printed =
    trial.printed && element("details", element("summary", "What the agent printed"), element("pre", trial.printed));
  if (printed) printed.open = trial.direction !== "pass";
  return element(
    "section",
    element("h3", `${side.name}: `, verdictView(trial.direction, trial.phrase)),
    element("p.quiet", measures.join(" · ")),
    element("ul.checks", checks),
    printed,
  );
}

function pickerView(side, onPick) {
  const buttons = side.trials.map((trial, n) =>
    button([`${trial.title} `, verdictView(trial.direction, trial.direction === "pass" ? "passed" : "failed")], () =>
      pick(n),
    ),
  );
  const press = () => buttons.forEach((each, n) => each.setAttribute("aria-pressed", n === side.shown));
  function pick(n) {
    side.shown = n;
    press();
    onPick();
  }
  press();
  const group = element("div.trials", element("div.side", side.name), buttons);
  return Object.assign(group, { role: "group", ariaLabel: `Trials: ${side.name}` });
}

function footerView(entry) {
  const command = `${data.command} --case${entry.id.startsWith("-") ? "=" : " "}${entry.argument} --verbose`;
  const shown = element("code.command", command);
  const copy = button("Copy", async () => {
    getSelection().selectAllChildren(shown); // ready for the keyboard, where the clipboard is out of reach
    await navigator.clipboard?.writeText(command).then(
      () => (copy.textContent = "Copied"),
      () => {},
    );
  });
  const link = (text, href) => Object.assign(element("a", text), { href });
  const place = entry.url ? link(entry.place, entry.url) : element("span.quiet", entry.place);
  return element(
    "footer",
    entry.head && element("p", "Rerun it: ", shown, " ", copy),
    element("p", link("Link to this case", linkTo(entry)), " · ", place),
  );
}

function bodyView(entry) {
  const sides = [
    entry.base && readSide(entry.base, data.base || "Base"),
    entry.head && readSide(entry.head, data.head),
  ].filter(Boolean);
  const trial = element("div");
  const show = () =>
    trial.replaceChildren(
      element("div.timeline", timelineView(sides)),
      element(sides[1] ? "div.columns" : "div", sides.map(outcomeView)),
    );
  show();
  const changes = entry.changes.map((change) =>
    element(
      "div.story",
      "This case ",
      prose(change.phrase),
      change.reasons.map((each) => element("div.text.reason", each)),
    ),
  );
  const hasTrials = sides.some((side) => side.trials.length > 1);
  const pickers =
    hasTrials &&
    element(
      sides[1] ? "div.columns" : "div",
      sides.map((side) => pickerView(side, show)),
    );
  return element("div.body", entry.about && element("p.text", entry.about), changes, pickers, trial, footerView(entry));
}

function caseView(entry) {
  const badges = entry.changes.map(({ kind, fate, blocks }) =>
    element(blocks ? "span.badge.bad" : "span.badge", fate ? `${kind}, ${fate}` : kind),
  );
  const [, trials = [], first = 0] = entry.head ?? [];
  const passes = trials.slice(0, first).filter(([direction]) => texts[direction] === "pass").length;
  const view = element(
    "details.case",
    element(
      "summary",
      element("code.id", entry.id),
      entry.head && verdictView(entry.direction, entry.phrase),
      first > 1 && element("span.quiet", `passed ${passes} of ${first}`),
      badges,
      element("span.theme", entry.theme),
    ),
  );
  const fill = () => view.children[1] ?? view.append(bodyView(entry));
  view.addEventListener("toggle", fill);
  view.reveal = () => {
    fill();
    view.open = true;
    view.closest(".variants")?.setAttribute("open", "");
  };
  return view;
}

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

// The list

const FILTERS = {
  theme: (entry) => [entry.theme],
  direction: (entry) => (entry.head ? [entry.direction] : []),
  change: (entry) => [
    ...(entry.changes.some((change) => change.blocks) ? ["blocking"] : []),
    ...(entry.changes.some((change) => change.fate === "accepted") ? ["accepted"] : []),
    ...(entry.changes.length ? entry.changes.map((change) => change.kind) : ["unchanged"]),
  ],
  tool: (entry) => entry.tools,
};
let matches = cases;
let start = 0;
let views = [];
let lowered;

function fillFilter(name) {
  const counts = new Map();
  for (const entry of cases)
    for (const value of new Set(FILTERS[name](entry))) counts.set(value, (counts.get(value) ?? 0) + 1);
  const select = byId(name);
  select.append(new Option("All", ""));
  for (const value of [...counts.keys()].sort()) {
    const label = name === "direction" ? data.labels[value] : value.slice(0, 80);
    select.append(new Option(`${label} (${number(counts.get(value))})`, value));
  }
}

function showPage(first) {
  start = first;
  const shown = matches.slice(start, start + PAGE_SIZE);
  const range = shown.length < matches.length ? `${number(start + 1)} to ${number(start + shown.length)} of ` : "";
  const of = matches.length < cases.length ? ` found, out of ${number(cases.length)}` : "";
  byId("count").textContent = `${range}${number(matches.length)} ${matches.length === 1 ? "case" : "cases"}${of}`;
  views = shown.map(caseView);
  byId("list").replaceChildren(...withVariantsFolded(shown, views, matches.length < cases.length));
  byId("pages").hidden = matches.length <= PAGE_SIZE;
  byId("previous").disabled = start === 0;
  byId("next").disabled = start + PAGE_SIZE >= matches.length;
}

function applyFilters() {
  matches = cases;
  for (const [name, valuesOf] of Object.entries(FILTERS)) {
    const { selectedIndex, value } = byId(name);
    if (selectedIndex > 0) matches = matches.filter((entry) => valuesOf(entry).includes(value));
  }
  for (const word of byId("search").value.toLowerCase().split(/\s+/).filter(Boolean)) {
    const hasWord = (lowered ??= texts.map((text) => text.toLowerCase())).map((text) => text.includes(word));
    matches = matches.filter((entry) => (entry.texts ??= textsOf(entry)).some((text) => hasWord[text]));
  }
  showPage(0);
}

function turnPage(by) {
  showPage(start + by);
  byId("count").focus();
}

function followLink() {
  const entry = location.hash && cases.find((each) => linkTo(each) === location.hash.replaceAll("%27", "'"));
  if (!entry) return false;
  if (!matches.includes(entry)) {
    for (const name of ["search", ...Object.keys(FILTERS)]) byId(name).value = "";
    matches = cases;
  }
  const position = matches.indexOf(entry);
  showPage(position - (position % PAGE_SIZE));
  const view = views[position % PAGE_SIZE];
  view.reveal();
  view.firstChild.focus();
  view.scrollIntoView();
  return true;
}

Object.keys(FILTERS).forEach(fillFilter);
byId("change").parentElement.hidden = !data.base;
byId("filters").hidden = false;
byId("filters").addEventListener("input", applyFilters);
byId("previous").onclick = () => turnPage(-PAGE_SIZE);
byId("next").onclick = () => turnPage(PAGE_SIZE);
addEventListener("hashchange", followLink);
if (!followLink()) {
  showPage(0);
  const family = cases[0].parent || cases[0].id;
  views[cases.findIndex((entry) => (entry.parent || entry.id) === family && needsALook(entry))]?.reveal();
}
