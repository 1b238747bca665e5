// The customer panel. Each form is posted in the background and its answer is shown below it, so the page never
// reloads and a typed reply is left alone.

import { DOUBLE_CLICK_MS, NO_ANSWER, byId, newElement, parseHtml, sleep } from "./dom.js";
import { localiseTimes, refresh } from "./live.js";

const MAY_HAVE_RUN = "The console did not answer, so this may have started. Press again to find out: it cannot run twice.";
const MAX_POLL_MS = 3000;

const panel = byId("customer-panel");
// The request that each place is waiting for. An answer to an older one is dropped.
const awaited = new WeakMap();

function showProblem(place, text) {
  place.querySelector(":scope > [role=alert]")?.remove();
  place.prepend(newElement("p", { className: "notice bad", role: "alert", textContent: text }));
}

function show(place, part) {
  // If the focused button were removed with no new focus, the next keys would act as the inbox's shortcuts.
  const hadFocus = place.contains(document.activeElement);
  place.replaceChildren(part);
  if (hadFocus) place.focus({ preventScroll: true });
  localiseTimes(place);
  for (const link of place.querySelectorAll("[data-keeps-filters]")) link.search = panel.dataset.query;
  const confirm = place.querySelector("[data-confirm]");
  if (!confirm) return;
  confirm.scrollIntoView({ block: "nearest" });
  // The second click of a double click must not confirm words that nobody has read.
  setTimeout(() => (confirm.querySelector("button").disabled = false), DOUBLE_CLICK_MS);
}

// An action's result keeps its thread in the inbox until it has been on the screen of whoever ran the action.
function reportWhenSeen(ending) {
  const observer = new IntersectionObserver(async (entries) => {
    if (!entries.some((entry) => entry.isIntersecting)) return;
    observer.disconnect();
    while (document.hidden) await sleep(500);
    await fetch(ending.dataset.seen, { method: "POST" });
    await refresh();
  });
  observer.observe(ending);
}

async function load(place, address, options, ifNoAnswer = NO_ANSWER) {
  const request = {};
  awaited.set(place, request);
  try {
    for (let pause = 250; ; pause = Math.min(pause * 1.5, MAX_POLL_MS)) {
      const answer = await fetch(address, options);
      const page = parseHtml(await answer.text());
      if (awaited.get(place) !== request) return;
      const part = page.querySelector("[data-part]");
      if (!part) return showProblem(place, page.querySelector("[role=alert], main .empty p")?.textContent ?? ifNoAnswer);
      show(place, part);
      const ending = part.querySelector("[data-seen]");
      if (ending) reportWhenSeen(ending);
      if (!("waiting" in part.dataset)) return;
      [address, options] = [answer.url, {}];
      if (part.dataset.part === "ending") ifNoAnswer = "The console did not answer. The thread will show how this ended.";
      await sleep(pause);
    }
  } catch {
    showProblem(place, ifNoAnswer);
  }
}

const isRunning = (place) => place.querySelector("[data-part=ending][data-waiting], [data-confirm][aria-busy]");

async function submit(event) {
  event.preventDefault();
  const form = event.target;
  const confirms = "confirm" in form.dataset;
  const place = confirms ? form.closest(".answer") : form.nextElementSibling;
  if (isRunning(place)) return;
  const options = { method: "POST", body: new URLSearchParams(new FormData(form)) };
  if (confirms) form.ariaBusy = "true";
  else place.replaceChildren();
  await load(place, form.getAttribute("action"), options, confirms ? MAY_HAVE_RUN : NO_ANSWER);
  form.ariaBusy = null;
}

// When a form is edited, remove the confirmation below it, which describes a call with the old values.
function withdrawCheck(place) {
  if (!place || isRunning(place) || place.querySelector("[data-part=ending], [data-part=look_ups]")) return;
  awaited.delete(place);
  place.replaceChildren();
}

if (panel) {
  panel.addEventListener("submit", submit);
  panel.addEventListener("input", ({ target }) => withdrawCheck(target.form?.nextElementSibling));
  panel.addEventListener("click", ({ target }) => {
    const place = target.closest("[data-cancel]")?.closest(".answer");
    place?.focus();
    withdrawCheck(place);
  });
  load(panel, panel.dataset.source);
}
