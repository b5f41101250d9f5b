"use strict";
const byId = (id) => document.getElementById(id);
const kit = JSON.parse(byId("kit").textContent);
const storageKey = `tide ${kit.study} ${kit.reader}`;
let total = 0;
for (const screen of kit.screens) screen.items = screen.asked.map(() => ++total);
const levels = [...new Set(kit.screens.map((screen) => screen.level).filter(Boolean))];

// A sitting is one reader's work in one browser. `practice` holds a level that is being repeated.
const freshState = () => ({ sitting: Math.random().toString(36).slice(2), answers: {}, times: {}, practice: null, level: null, begun: false });
let state = freshState(), known = null;
let shownAt = 0, hiddenAt = 0, players = [], keys = {}, clickedLast = false;

/** Takes up what another tab has stored. True if that was news to this one. */
function recall() {
  try {
    const stored = localStorage.getItem(storageKey);
    if (stored === known || !byId("unsaved").hidden) return false;
    state = { ...freshState(), ...JSON.parse(known = stored) };
    return true;
  } catch { return false; } // keep() warns
}

/** A tab that has fallen behind changes nothing, and shows where the reader now is. */
function keep(change, then = advance) {
  if (recall()) return catchUp();
  change();
  try { localStorage.setItem(storageKey, known = JSON.stringify(state)); } catch { byId("unsaved").hidden = false; }
  then();
}

function catchUp() {
  advance();
  tell("This page has caught up with your answers in another tab.");
}

function tell(text) {
  Object.assign(byId("status"), { textContent: text, hidden: !text });
}

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

function button(text, action, key) {
  const made = element("button", { className: key === "Enter" ? "primary" : "" }, /^\d$/.test(key) && element("kbd", {}, key), text);
  made.onclick = (event) => {
    if (event.detail > 1 && clickedLast) return; // a double click is one answer
    clickedLast = true;
    action();
  };
  if (key) keys[key] = action;
  return made;
}

function figure(place, caption) {
  const { picture, frames } = kit.cases[place];
  const image = element("img", { src: picture, alt: caption, draggable: false });
  let player = 0, frame = 0;
  const toggle = frames && button("Play", () => {
    clearInterval(player);
    player = player ? 0 : setInterval(() => { image.src = frames[frame++ % frames.length]; }, 120);
    players.push(player);
    image.src = picture;
    toggle.textContent = player ? "Mosaic" : "Play";
  });
  return element("figure", {}, image, toggle, element("figcaption", {}, caption));
}

const choices = (...buttons) => element("div", { className: "choices" }, ...buttons);
const given = () => state.practice ?? state.answers;
const screensOf = (level) => kit.screens.filter((screen) => !level || screen.level === level);
const itemsOf = (level) => screensOf(level).flatMap((screen) => screen.items);
const screenOf = (item) => kit.screens.find((screen) => screen.items.includes(item));
const answered = (level, answers = state.answers) => itemsOf(level).filter((item) => answers[item]).length;
const isFinished = (level) => answered(level) === itemsOf(level).length;

function draw(build) {
  players.splice(0).forEach(clearInterval);
  keys = {};
  tell("");
  byId("screen").replaceChildren(...build().filter(Boolean));
  const done = answered(state.level, given()), all = itemsOf(state.level).length;
  Object.assign(byId("progress"), { max: all, value: done });
  byId("count").textContent = `${done} of ${all}`;
  shownAt = performance.now();
}

function advance() {
  const next = itemsOf(state.level).find((item) => !given()[item]);
  draw(!state.begun || (levels.length && !state.level) ? welcome : next ? () => question(next) : end);
}

const show = (item) => (item > total ? advance() : draw(() => question(item)));

/** After an answer: the rest of its screen, then the next screen. */
function moveOn(item) {
  const { items } = screenOf(item);
  show(items.includes(item + 1) ? item + 1 : items.find((other) => !given()[other]) ?? item + 1);
}

function answer(item, option) {
  const elapsed = Math.round(performance.now() - shownAt) / 1000;
  keep(
    () => { given()[item] = { item, answer: option, seconds: state.times[item] ??= elapsed }; },
    () => (levels.length ? draw(() => feedback(screenOf(item))) : moveOn(item)),
  );
}

function question(active) {
  const screen = screenOf(active), rated = "reference" in screen;
  const cards = screen.items.map((item, index) => element("div", { className: item === active ? "card active" : "card" },
    figure(screen.asked[index], `Number ${item}`),
    choices(...kit.options.map((option, n) => {
      const made = button(option, () => answer(item, option), item === active && n < 9 ? `${n + 1}` : "");
      made.setAttribute("aria-pressed", given()[item]?.answer === option);
      return made;
    }))));
  const tabs = rated && element("div", { className: "tabs" }, ...screen.items.map((item) => {
    const made = button(`${item}${given()[item] ? " ✓" : ""}`, () => show(item));
    made.setAttribute("aria-current", item === active);
    return made;
  }));
  return [
    element("h1", {}, [screen.heading, screen.question].filter(Boolean).join(": ")),
    element("div", { className: rated ? "row rated" : "row" }, rated && figure(screen.reference, "Reference"), ...cards),
    element("nav", {}, ...(levels.length ? [leave()] : [back(screen.items[0], active), tabs, forward(screen)])),
  ];
}

/** Back shows the screen before `first`. Among several ratings, Backspace undoes just one. */
function back(first, active = first) {
  if (active === 1) return false;
  const last = active - 1, before = () => show(screenOf(first - 1).items[0]);
  const undo = () => keep(() => delete state.answers[last], () => show(last));
  keys.Backspace = screenOf(last).items.length > 1 ? undo : before;
  return first > 1 && button("Back", before, "ArrowLeft");
}

function forward(screen) {
  const isDone = screen.items.every((item) => given()[item]);
  return isDone && button("Next", () => show(screen.items.at(-1) + 1), "ArrowRight");
}

const leave = () => button("Choose a level", () => keep(() => Object.assign(state, { level: null, practice: null })), "Escape");

function feedback(screen) {
  const said = given()[screen.items[0]].answer, right = said === screen.truth;
  return [
    element("h1", { className: right ? "right" : "wrong" }, right ? `Right: ${said}` : `You said ${said}. It is ${screen.truth}.`),
    element("div", { className: "row feedback" }, figure(screen.asked[0], `This case: ${screen.truth}`),
      ...screen.nearest.map((near) => figure(near.case, `Similar case: ${near.label}`))),
    element("nav", {}, button("Next", advance, "Enter"), leave()),
  ];
}

function score(level, answers) {
  const screens = screensOf(level), done = answered(level, answers);
  const right = screens.filter((screen) => answers[screen.items[0]]?.answer === screen.truth).length;
  if (done === screens.length) return `${level}: ${right} of ${done} right`;
  return done ? `${level}: go on from ${done} of ${screens.length}` : level;
}

function begin(level) {
  keep(() => Object.assign(state, { begun: true, level, practice: level && isFinished(level) ? {} : null }));
}

function startAgain() {
  if (confirm("Forget all your answers, and start again?")) keep(() => { state = freshState(); });
}

const levelMenu = () => [
  choices(...levels.map((level, n) => button(score(level, state.answers), () => begin(level), `${n + 1}`))),
  levels.some(isFinished) && element("p", {}, "Pick a finished level to repeat it. Only your first try is saved."),
  answered() && element("nav", {}, button("Start again", startAgain)),
];
const welcome = () => [byId("welcome").content.cloneNode(true), ...(levels.length ? levelMenu() : [choices(button("Start", () => begin(null), "Enter"))])];
const end = () => [
  element("h1", {}, levels.length ? score(state.level, given()) : "Finished. Thank you."),
  element("p", {}, "Save your answers, and send the file to the organiser."),
  choices(button("Save my answers as a file", save, "Enter"), !levels.length && back(total + 1)),
  ...(levels.length ? levelMenu() : []),
];

function save() {
  if (recall()) advance();
  const { format_version, study, reader } = kit, answers = Object.values(state.answers);
  const content = JSON.stringify({ format_version, study, reader, sitting: state.sitting, saved: Date.now(), answers });
  element("a", { href: URL.createObjectURL(new Blob([content], { type: "application/json" })), download: kit.file }).click();
  const unfinished = levels.filter((level) => answered(level) && !isFinished(level));
  const warning = unfinished.length ? `You have not finished ${unfinished.join(" or ")}, and only finished levels are scored.`
    : !answers.length || (!levels.length && !isFinished()) ? "You have not finished, so save again when you have." : "";
  tell(`Saved ${answers.length} of ${total} answers in your downloads, as ${kit.file}. ${warning}`);
}

byId("save").onclick = save;
addEventListener("keydown", (event) => {
  const onAButton = event.key === "Enter" && event.target.tagName === "BUTTON";
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey || onAButton || !keys[event.key]) return;
  event.preventDefault();
  clickedLast = false;
  keys[event.key]();
});
document.addEventListener("visibilitychange", () => { // time away from the tab is not time spent looking
  if (document.hidden) hiddenAt = performance.now();
  else shownAt += performance.now() - Math.max(hiddenAt, shownAt);
});
for (const news of ["storage", "focus"]) addEventListener(news, () => recall() && catchUp());
addEventListener("beforeunload", (event) => byId("unsaved").hidden || event.preventDefault());
byId("no-script").remove();
byId("bar").hidden = false;
recall();
keep(() => {});
