// Adds to pages that the server has drawn: forms answer in place, and work under way stays up to date.

const REFRESH_MS = 1500;
const FOCUSABLE = "a[href], button, input, select, summary";
const localTime = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

/** Fetches one of the console's own pages. */
export async function fetchPage(url, options = {}) {
  const response = await fetch(url, { ...options, headers: { Accept: "text/html" } });
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  showLocalTimes(page);
  return { response, page };
}

function showLocalTimes(page) {
  for (const time of page.querySelectorAll("time")) {
    time.title = time.textContent;
    time.textContent = localTime.format(new Date(time.dateTime));
  }
}

/** What a page has to say about a request, or that no such page came. */
export function resultOf(page) {
  const result = page?.getElementById("result");
  if (result?.children.length) return [...result.children];
  const notice = Object.assign(document.createElement("p"), { className: "notice bad", role: "alert" });
  notice.textContent = "The server did not answer. Check your connection and try again.";
  return [notice];
}

/** Sends a form without leaving the page, so that a refusal costs nothing that was typed or chosen. */
export async function send(form, submitter) {
  if (form.ariaBusy || (form.dataset.confirm && !confirm(form.dataset.confirm))) return;
  form.ariaBusy = "true";
  const url = submitter?.getAttribute("formaction") ?? form.getAttribute("action");
  const answer = await fetchPage(url, { method: "POST", body: new FormData(form) }).catch(() => null);
  form.ariaBusy = null;
  if (answer?.response.redirected) {
    location.assign(answer.response.url);
    return;
  }
  // An answer that can be given only once is not a redirect, and brings the parts that it has changed.
  for (const part of document.querySelectorAll("[data-current]")) {
    const fresh = answer?.page.getElementById(part.id);
    if (!fresh) continue;
    part.replaceWith(fresh);
    fresh.querySelectorAll("[data-refresh]").forEach(keepFresh);
  }
  const result = document.getElementById("result");
  result.replaceChildren(...resultOf(answer?.page));
  result.focus();
}

async function loadParts() {
  for (const part of document.querySelectorAll("[data-load]")) {
    const answer = await fetchPage(part.dataset.load).catch(() => null);
    part.replaceChildren(...(answer?.page.getElementById(part.id)?.children ?? resultOf(answer?.page)));
  }
}

async function keepFresh(part) {
  let drawn = part.outerHTML;
  while (part.isConnected && part.hasAttribute("data-refresh")) {
    await new Promise((resolve) => setTimeout(resolve, REFRESH_MS));
    if (document.hidden || part.querySelector("[aria-busy]")) continue;
    const answer = await fetchPage(location.href).catch(() => null);
    if (!answer || answer.response.status >= 429) continue;
    const fresh = answer.page.getElementById(part.id);
    if (!fresh) return location.reload(); // Signed out, or the thing is gone: that page says which.
    if (fresh.outerHTML === drawn) continue;
    drawn = fresh.outerHTML;
    const focused = part.contains(document.activeElement) && document.activeElement.outerHTML;
    part.replaceWith(fresh);
    part = fresh;
    [...part.querySelectorAll(FOCUSABLE)].find((each) => each.outerHTML === focused)?.focus();
  }
  loadParts();
}

/** The whole window takes the file, because a browser would open one that is dropped beside the box. */
function acceptDrops(form) {
  const input = form.querySelector("input");
  input.addEventListener("change", () => form.requestSubmit());
  for (const type of ["dragover", "dragleave", "drop"]) {
    addEventListener(type, (event) => {
      event.preventDefault();
      form.classList.toggle("over", type === "dragover");
      if (type !== "drop" || !event.dataTransfer.files.length) return;
      input.files = event.dataTransfer.files;
      form.requestSubmit();
    });
  }
}

document.addEventListener("submit", (event) => {
  if (event.defaultPrevented || event.target.method !== "post" || !document.getElementById("result")) return;
  event.preventDefault();
  send(event.target, event.submitter);
});
showLocalTimes(document);
loadParts();
document.querySelectorAll("[data-refresh]").forEach(keepFresh);
document.querySelectorAll("[data-drop]").forEach(acceptDrops);
