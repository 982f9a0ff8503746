// The editor: saves the draft as it is typed, then redraws the preview and marks the lines with mistakes.

import { fetchPage, resultOf, send } from "./console.js";

const PAUSE_MS = 500;
const RETRY_MS = 3000;

const form = document.getElementById("editor");
const [saving, sample, findings, desk] = ["saving", "sample", "findings", "pages"].map((id) =>
  document.getElementById(id),
);
const sources = new Map([...form.querySelectorAll(".source")].map((source) => [source.dataset.file, source]));

let typed = 0;
let saved = 0;
let timer;
let saves = Promise.resolve();
let drawing = false;
let drawAgain = false;

/** Saves run one after another, since each needs the revision that the last one gave. */
function save() {
  clearTimeout(timer);
  saves = saves.then(async () => {
    const sending = typed;
    if (sending === saved) return;
    const body = new FormData(form);
    body.delete("picture");
    const response = await fetch(form.dataset.address, { method: "POST", body }).catch(() => null);
    const answer = await response?.json().catch(() => null);
    if (!response?.ok || !answer) {
      say(`Not saved yet: keep this page open. ${answer?.detail ?? "The server did not answer."}`, "notice bad");
      timer = setTimeout(() => save().then(draw), RETRY_MS);
      return;
    }
    saved = sending;
    form.elements.revision.value = answer.revision;
    if (answer.address === form.dataset.address) say("Draft saved.", "quiet");
    else moveTo(answer.address);
  });
  return saves;
}

function say(text, look) {
  Object.assign(saving, { textContent: text, className: look });
}

function moveTo(address) {
  form.dataset.address = address;
  form.action = `${address}/commit`;
  form.querySelector("[formaction]").formAction = `${address}/pictures`;
  history.replaceState(null, "", address);
  say("This draft was also changed in another tab. Both are kept, and this is now a draft of its own.", "notice warn");
}

/** One request at a time, however fast the typing. The last good pages stay, dimmed, during a mistake. */
async function draw() {
  drawAgain = drawing;
  if (drawing) return;
  drawing = true;
  const query = new URLSearchParams({ sample: sample.value });
  const answer = await fetchPage(`${form.dataset.address}/preview?${query}`).catch(() => null);
  const pages = [...(answer?.page.getElementById("pages")?.children ?? [])];
  findings.replaceChildren(...(answer?.page.getElementById("findings")?.children ?? resultOf(answer?.page)));
  desk.classList.toggle("stale", !pages.length);
  if (pages.length) {
    // Decoded pictures have their height at once, so the reader keeps their place.
    await Promise.allSettled(pages.map((page) => document.adoptNode(page).decode()));
    desk.replaceChildren(...pages);
  }
  markLines();
  drawing = false;
  if (drawAgain) draw();
}

function mirror(source) {
  const copy = source.querySelector(".mirror");
  const lines = source.querySelector("textarea").value.split("\n");
  while (copy.children.length > lines.length) copy.lastChild.remove();
  lines.forEach((text, index) => {
    const line = copy.children[index] ?? copy.appendChild(document.createElement("div"));
    if (line.textContent !== text) line.textContent = text;
  });
}

function lineOf({ file, line }) {
  return sources.get(file)?.querySelector(".mirror").children[line - 1];
}

function markLines() {
  for (const line of form.querySelectorAll(".mirror [class]")) line.removeAttribute("class");
  for (const place of findings.querySelectorAll("[data-line]")) {
    lineOf(place.dataset)?.classList.add(place.parentElement.className);
  }
}

function open({ file, line }) {
  if (!sources.has(file)) return;
  for (const [path, source] of sources) source.hidden = path !== file;
  for (const tab of form.querySelectorAll(".tabs button")) tab.ariaPressed = String(tab.dataset.file === file);
  const wanted = lineOf({ file, line });
  if (!wanted) return;
  const area = sources.get(file).querySelector("textarea");
  const start = area.value.split("\n").slice(0, line - 1).reduce((sum, text) => sum + text.length + 1, 0);
  area.setSelectionRange(start, start);
  area.focus({ preventScroll: true });
  wanted.scrollIntoView({ block: "center" });
}

for (const source of sources.values()) {
  mirror(source);
  source.addEventListener("input", () => {
    mirror(source);
    typed += 1;
    clearTimeout(timer);
    timer = setTimeout(() => save().then(draw), PAUSE_MS);
  });
}
form.addEventListener("click", ({ target }) => target.matches("button[data-file]") && open(target.dataset));
form.addEventListener("submit", async (event) => {
  event.preventDefault();
  await save();
  await send(form, event.submitter);
  draw();
});
sample.addEventListener("change", draw);
addEventListener("beforeunload", (event) => typed !== saved && event.preventDefault());
draw();
