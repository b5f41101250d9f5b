"use strict";
const byId = (id) => document.getElementById(id);
const kit = JSON.parse(byId("kit").textContent);
const storageKey = `tide ${kit.study} ${kit.reader}`;
let total = 0;
for (const screen of kit.screens) screen.items = screen.asked.map(() => ++total);
const levels = [...new Set(kit.screens.map((screen) => screen.level).filter(Boolean))];

let state = { answers: {}, level: null, begun: false };
let shownAt = 0, hiddenAt = 0, players = [], keys = {}, clickedLast = false;

function recall() {
  try { state = JSON.parse(localStorage.getItem(storageKey)) || state; } catch { /* keep() warns */ }
}

function keep(change) {
  if (byId("unsaved").hidden) recall(); // another tab may have answered meanwhile
  change();
  try { localStorage.setItem(storageKey, JSON.stringify(state)); } catch { byId("unsaved").hidden = false; }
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
const isDone = (screen) => screen.items.every((item) => state.answers[item]);
const inPlay = () => kit.screens.filter((screen) => !levels.length || screen.level === state.level);

function draw(build) {
  players.splice(0).forEach(clearInterval);
  keys = {};
  byId("screen").replaceChildren(...build().filter(Boolean));
  const items = (inPlay().length ? inPlay() : kit.screens).flatMap((screen) => screen.items);
  const done = items.filter((item) => state.answers[item]).length;
  Object.assign(byId("progress"), { max: items.length, value: done });
  byId("count").textContent = `${done} of ${items.length}`;
  shownAt = performance.now();
}

function answer(screen, item, option) {
  const seconds = Math.round(performance.now() - shownAt) / 1000;
  keep(() => { state.answers[item] = (screen.level && state.answers[item]) || { item, answer: option, seconds }; });
  if (screen.level) draw(() => feedback(screen));
  else if (isDone(screen)) advance();
  else draw(() => question(screen));
}

function question(screen) {
  const active = screen.items.find((item) => !state.answers[item]) ?? screen.items[0];
  const cards = screen.items.map((item, index) => element("div", { className: item === active ? "active" : "" },
    figure(screen.asked[index], `Number ${item}`),
    choices(...kit.options.map((option, n) => {
      const made = button(option, () => answer(screen, item, option), item === active && n < 9 ? `${n + 1}` : "");
      made.setAttribute("aria-pressed", state.answers[item]?.answer === option);
      return made;
    }))));
  const rated = "reference" in screen;
  return [
    element("h1", {}, [screen.heading, screen.question].filter(Boolean).join(": ")),
    element("div", { className: rated ? "row rated" : "row" }, rated && figure(screen.reference, "Reference"), ...cards),
    back(kit.screens.indexOf(screen)),
  ];
}

function back(place) {
  return !levels.length && place > 0 && button("Back", () => draw(() => question(kit.screens[place - 1])), "Backspace");
}

function feedback(screen) {
  const said = state.answers[screen.items[0]].answer, right = said === screen.truth;
  return [
    element("h1", { className: right ? "right" : "wrong" }, right ? `Right: ${said}` : `You said ${said}. It is ${screen.truth}.`),
    element("div", { className: "row feedback" }, figure(screen.asked[0], `This case: ${screen.truth}`),
      ...screen.nearest.map((near) => figure(near.case, `Similar case: ${near.label}`))),
    choices(button("Next", advance, "Enter")),
  ];
}

function score(level) {
  const screens = kit.screens.filter((screen) => screen.level === level);
  const right = screens.filter((screen) => state.answers[screen.items[0]]?.answer === screen.truth);
  return screens.every(isDone) ? `${level}: ${right.length} of ${screens.length} right` : level;
}

function begin(level) {
  keep(() => Object.assign(state, { begun: true, level }));
  advance();
}

const levelButtons = () => choices(...levels.map((level, n) => button(score(level), () => begin(level), `${n + 1}`)));
const welcome = () => [byId("welcome").content.cloneNode(true), levels.length ? levelButtons() : choices(button("Start", () => begin(null), "Enter"))];
const end = () => [
  element("h1", {}, levels.length ? score(state.level) : "Finished. Thank you."),
  element("p", {}, "Save your answers, and send the file to the organiser."),
  choices(button("Save my answers as a file", save, "Enter"), back(kit.screens.length)),
  levels.length && levelButtons(),
];

function advance() {
  const next = inPlay().find((screen) => !isDone(screen));
  draw(!state.begun ? welcome : next ? () => question(next) : end);
}

function save() {
  keep(() => {});
  const { format_version, study, reader } = kit;
  const content = JSON.stringify({ format_version, study, reader, answers: Object.values(state.answers) });
  element("a", { href: URL.createObjectURL(new Blob([content], { type: "application/json" })), download: kit.file }).click();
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
addEventListener("beforeunload", (event) => byId("unsaved").hidden || event.preventDefault());
keep(() => {});
advance();
