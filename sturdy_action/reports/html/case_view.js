"use strict";
// Reads the cases that case_browser.py wrote, and shows one. Their text only ever enters the page as text nodes.
/* exported cases, caseView, textsOf */

const FOLDED_FROM = 700;
const MOST_COMPARISONS = 1e6;
const SIGNS = { pass: "✓", error: "!", passed: "✓", failed: "✗", "not reached": "–" };

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const texts = data.texts;
const textsAt = (numbers) => numbers.map((each) => texts[each]);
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
  const [id, argument, theme, about, file, line, url, direction, phrase, changes, tools, head, base, parent, stance] =
    row;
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
      reasons: textsAt(reasons),
    })),
    tools: textsAt(tools),
    head,
    base: base === true ? head : base,
    named: [id, theme, about, phrase, stance, ...changes.flat(2)],
  };
}

function readSide([opening, trials, firstTrials, shownFirst], name, key) {
  return { name, key, shown: shownFirst, trials: trials.map((each, n) => readTrial(each, opening, n, firstTrials)) };
}

function readTrial([direction, phrase, lines, checks, printed, model, tokens, milliseconds], opening, n, firstTrials) {
  let step = 0;
  return {
    title: n < firstTrials ? `Trial ${n + 1}` : `Rerun ${n + 1 - firstTrials}`,
    direction: texts[direction],
    phrase: texts[phrase],
    lines: [...opening, ...lines].map(([label, text, fault]) => ({
      // The same call before and after the user's yes is not the same.
      key: `${(step += texts[label] === "user")} ${label} ${text}`,
      label: texts[label],
      text: texts[text],
      fault: fault && { reasons: textsAt(fault[0]), isTheCause: fault[1], pieces: textsAt(fault[2]) },
    })),
    checks: checks.map(([check, state, reasons]) => ({
      wishes: texts[check].split("\n"),
      state: texts[state],
      reasons: textsAt(reasons),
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
    for (const [, phrase, lines, checks, printed] of trials) {
      for (const [, text, fault] of lines) for (const each of [text, ...(fault?.[0] ?? [])]) found.add(each);
      for (const [check, , reasons] of checks) for (const each of [check, ...reasons]) found.add(each);
      found.add(phrase).add(printed);
    }
  }
  return [...found];
}

const cases = data.cases.map(readCase);

// The fragment of an address, from its names and values. Those without a value are left out.
function fragmentOf(values) {
  const given = Object.entries(values).filter(([, value]) => value);
  return `#${given.map(([name, value]) => `${name}=${encodeURIComponent(value)}`).join("&")}`;
}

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

const isHead = (side) => side.key === "trial";

// `told` has the line as each side has it that shares it. Only a fault of the version under test is red.
function lineView(told, content) {
  const { line } = told.at(-1);
  const faulty = told.filter((each) => each.line.fault).reverse();
  const pieces = faulty[0]?.line.fault.pieces ?? [];
  const withWrongArguments = pieces.map((piece, n) => (n % 2 ? element("mark.argument", piece) : piece));
  const text = element(
    ["user", "reply", "system", "planted"].includes(line.label) ? "div.text" : "div.text.fixed",
    pieces.length ? withWrongArguments : (content ?? line.text),
  );
  const isLong = line.text.length > FOLDED_FROM && !faulty.length;
  const folded = isLong && element("details", element("summary", `${line.text.slice(0, 120)}…`), text);
  const notes = faulty.map(({ line, side }) =>
    element(
      "div.note",
      element(isHead(side) ? "strong.bad" : "strong", `✗ ${side.name}: `),
      line.label === "missing"
        ? "this call is missing"
        : line.fault.reasons.filter((each) => each !== line.text).join("\n"),
    ),
  );
  const tone = faulty.some(({ side }) => isHead(side)) ? ".wrong" : ".wrong-on-base";
  const view = element(
    `div.line${faulty.length ? tone : ""}`,
    element("span.label", line.label),
    element("div", folded || text, notes),
  );
  if (faulty.length) view.tabIndex = -1;
  for (const each of told) each.line.view = view;
  return view;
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
        ? lines.map((line, n) => lineView([{ line, side: sides[side] }], marked[n] ? marked[n][side] : null))
        : element("p.quiet", "Nothing"),
    ),
  );
  return element("div.columns.differs", columns);
}

function timelineView(sides) {
  const [first, second] = sides.map((side) => side.trials[side.shown].lines);
  if (!second) return first.map((line) => lineView([{ line, side: sides[0] }]));
  const shared = (run, n) => [run.before[n], run.after[n]].map((line, side) => ({ line, side: sides[side] }));
  return aligned(first, second, (line) => line.key).map((run) =>
    run.isSame ? run.after.map((_, n) => lineView(shared(run, n))) : differenceView(run, sides),
  );
}

// What went wrong, above the conversation, with a way to each place in it.
function faultsView(side) {
  const trial = side.trials[side.shown];
  const lines = trial.lines.filter((line) => line.fault).sort((a, b) => b.fault.isTheCause - a.fault.isTheCause);
  const goTo = ({ view }) => {
    view.focus({ preventScroll: true });
    view.scrollIntoView({ block: "center" });
  };
  const items = lines.map((line) =>
    element(
      "li",
      button(line.label === "call" ? "Go to the call" : "Go there", () => goTo(line)),
      element("div.text", line.fault.reasons.join("\n")),
    ),
  );
  const heading = element("h3", `${side.name}: `, verdictView(trial.direction, trial.phrase));
  return items.length > 0 && element("div.faults", heading, element("ul", items));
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
  const checks = trial.checks.map(({ wishes, state, reasons }) =>
    element(
      "li",
      element(`span.${{ passed: "good", failed: "bad" }[state] ?? "quiet"}`, `${SIGNS[state]} ${state} `),
      element("span.text", wishes.join(";\n")),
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
  const outcome = ({ direction }) =>
    verdictView(direction, { pass: "passed", error: "not run" }[direction] ?? "failed");
  const buttons = side.trials.map((trial, n) => button([`${trial.title} `, outcome(trial)], () => pick(n)));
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

function copy(text, onCopied) {
  navigator.clipboard?.writeText(text).then(onCopied, () => {});
}

function footerView(entry, link) {
  const command = `${data.command} --case${entry.id.startsWith("-") ? "=" : " "}${entry.argument} --verbose`;
  const shown = element("code.command", command);
  const copier = button("Copy", () => {
    getSelection().selectAllChildren(shown); // ready for the keyboard, where the clipboard is out of reach
    copy(command, () => (copier.textContent = "Copied"));
  });
  const place = entry.url
    ? Object.assign(element("a", entry.place), { href: entry.url })
    : element("span.quiet", entry.place);
  return element(
    "footer",
    entry.head && element("p", "Rerun it: ", shown, " ", copier),
    element("p", link, " · ", place),
  );
}

// `wanted` may name a trial of each side, from 1. `host` is told of each new view, and of each place that the reader picks.
function bodyView(entry, wanted, host) {
  const sides = [
    entry.base && readSide(entry.base, data.base || "Base", "base-trial"),
    entry.head && readSide(entry.head, data.head, "trial"),
  ].filter(Boolean);
  for (const side of sides) {
    const position = Number(wanted[side.key]) - 1;
    if (side.trials[position]) side.shown = position;
    else if (wanted[side.key]) host.notify(`This case has no trial \`${wanted[side.key]}\` in this report.`);
  }
  const place = () => ({
    [entry.head ? "case" : "removed"]: entry.id,
    ...Object.fromEntries(sides.toReversed().map((side) => [side.key, side.trials[1] && side.shown + 1])),
  });
  const [link, copied, trial] = [element("a", "Link to this case"), element("span.quiet"), element("div")];
  link.onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault(); // following it would move the page
    host.remember(place());
    copy(link.href, () => (copied.textContent = " (copied)"));
  };
  const inColumns = (views) => element(sides[1] ? "div.columns" : "div", views);
  function show() {
    const timeline = element("div.timeline", timelineView(sides));
    trial.replaceChildren(element("div", faultsView(sides.at(-1)), timeline, inColumns(sides.map(outcomeView))));
    link.href = fragmentOf(place());
    copied.textContent = "";
  }
  function onPick() {
    show();
    host.decorate(trial);
    host.remember(place());
  }
  show();
  const changes = entry.changes.map((change) =>
    element(
      "div.story",
      "This case ",
      prose(change.phrase),
      change.reasons.map((each) => element("div.text.reason", each)),
    ),
  );
  const pickers = sides.some((side) => side.trials[1]) && inColumns(sides.map((side) => pickerView(side, onPick)));
  const about = entry.about && element("p.text", entry.about);
  const body = element("div.body", about, changes, pickers, trial, footerView(entry, [link, copied]));
  host.decorate(body);
  return Object.assign(body, { place });
}

function caseView(entry, host) {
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
  const fill = (wanted = {}) => view.children[1] ?? view.appendChild(bodyView(entry, wanted, host));
  view.addEventListener("toggle", () => fill());
  view.firstChild.addEventListener("click", () => host.remember(view.open ? {} : fill().place()));
  view.reveal = (wanted) => {
    fill(wanted);
    view.open = true;
    view.closest(".variants")?.setAttribute("open", "");
  };
  return view;
}
