// Adds to a page that works without it: drawing a signature, and asking for a code in place.

const FIRST_LOOK_MS = 300;
const LONGEST_PAUSE_MS = 15_000;

/** A signature's strokes are whole numbers in the pad's own units, so turning the phone keeps them. */
function offerDrawing(form) {
  const panel = document.getElementById("drawn");
  const [pad, ink, fault] = ["svg", "path", ".notice"].map((each) => panel.querySelector(each));
  const { strokes: stored, typed_name: name, method } = form.elements;
  let strokes = JSON.parse(stored.value || "[]");
  let pointer = null;

  function show() {
    stored.value = JSON.stringify(strokes);
    ink.setAttribute("d", strokes.map((points) => `M${points[0]}L${points.join(" ")}`).join(""));
  }

  function add(event) {
    const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(pad.getScreenCTM().inverse());
    const { width, height } = pad.viewBox.baseVal;
    const point = [clamp(x, width), clamp(y, height)];
    const stroke = strokes.at(-1);
    if (isFull() || String(point) === String(stroke.at(-1))) return;
    stroke.push(point);
    show();
  }

  const clamp = (value, most) => Math.round(Math.min(Math.max(value, 0), most));
  const isFull = () => strokes.flat().length >= pad.dataset.points;
  const isDrawn = () => method.value === "drawn";

  function follow() {
    panel.hidden = !isDrawn();
    document.getElementById("typed").hidden = name.disabled = isDrawn();
  }

  pad.addEventListener("pointerdown", (event) => {
    if (pointer !== null || event.button || isFull() || strokes.length >= pad.dataset.strokes) return;
    pointer = event.pointerId;
    pad.setPointerCapture(pointer);
    strokes.push([]);
    add(event);
  });
  pad.addEventListener("pointermove", (event) => event.pointerId === pointer && add(event));
  pad.addEventListener("lostpointercapture", (event) => {
    if (event.pointerId === pointer) pointer = null;
    fault.hidden = true;
  });
  panel.querySelector("button").addEventListener("click", () => {
    [strokes, pointer] = [[], null];
    show();
  });
  form.addEventListener("change", follow);
  form.addEventListener("submit", (event) => {
    if (event.submitter?.name || !isDrawn() || strokes.flat().length > 1) return;
    event.preventDefault();
    fault.hidden = false;
    fault.focus();
  });
  addEventListener("pageshow", follow); // By then the browser has restored the form.
  document.getElementById("methods").hidden = false;
  follow();
  show();
}

/** A phone may reload the page on return from the mail app. A posted page would then ask for another code. */
function askForCodeInPlace(part) {
  const status = part.querySelector("[role=status]");
  let isAsking = false;
  part.querySelector("button").addEventListener("click", async (event) => {
    event.preventDefault();
    if (isAsking) return;
    isAsking = true;
    status.replaceChildren();
    const answer = await fetch(part.dataset.address, { method: "POST" }).catch(() => null);
    const problem = await answer?.json().catch(() => null);
    isAsking = false;
    if (problem?.code === "LinkClosed") return location.replace(location.pathname);
    const { asked, refused, failed } = part.dataset;
    const textContent = answer?.ok ? asked : answer?.status === 409 ? refused : failed;
    const className = answer?.ok ? "notice calm" : "notice";
    status.append(Object.assign(document.createElement("p"), { className, textContent }));
  });
}

/** A second tap would be told that the link is used. After a while one is let through, in case the first was lost. */
function sendOnce(form) {
  const sending = document.getElementById("sending");
  const release = () => sending.replaceChildren();
  form.addEventListener("submit", (event) => {
    if (sending.textContent) event.preventDefault();
    if (event.defaultPrevented) return;
    sending.textContent = form.dataset.sending;
    setTimeout(release, LONGEST_PAUSE_MS);
  });
  addEventListener("pageshow", release);
}

/** Opens the link again once the answer is in the file. */
async function watch(address) {
  for (let pause = FIRST_LOOK_MS; ; pause = Math.min(pause * 1.5, LONGEST_PAUSE_MS)) {
    await new Promise((resolve) => setTimeout(resolve, pause));
    const link = await fetch(address).then((answer) => answer.json()).catch(() => null);
    if (link?.state && link.answer !== "received") return location.replace(location.pathname);
  }
}

const form = document.getElementById("answer");
const code = document.getElementById("code");
const watched = document.querySelector("[data-watch]");
if (form) {
  offerDrawing(form);
  sendOnce(form);
}
if (code) askForCodeInPlace(code);
if (watched) watch(watched.dataset.watch);
