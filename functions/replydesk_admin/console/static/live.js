// Keeps a page up to date by fetching it again and replacing the elements marked `data-live` that have changed. The
// server renders all HTML, so this script never builds markup from a customer's text. A hidden or idle tab makes no
// requests until the user returns.

import { byId, parseHtml, sleep } from "./dom.js";

const BUSY_POLL_MS = 500;
const IDLE_POLL_MS = 5000;
const MAX_POLL_MS = 20000;
const AWAY_MS = 60000;
const PRESENCE_MS = 15000;

const follow = document.body.dataset.follow;
const parts = [...document.querySelectorAll("[data-live]")];
const rendered = new Map(parts.map((part) => [part, part.innerHTML]));
export const clock = new Intl.DateTimeFormat(undefined, { day: "numeric", month: "short", hour: "numeric", minute: "2-digit" });
const colleagues = byId("colleagues");
const pictures = new Map();
const seen = new Map();
let lastActiveAt = Date.now();
let lastTypedAt = 0;
let updates = 0;

const isAway = () => document.hidden || Date.now() - lastActiveAt > AWAY_MS;

async function untilUserReturns() {
  while (isAway()) await sleep(300);
}

function waited(since) {
  const minutes = Math.max(0, Math.floor((Date.now() - since) / 60000));
  if (minutes < 60) return `${minutes} min`;
  return minutes < 48 * 60 ? `${Math.floor(minutes / 60)} h` : `${Math.floor(minutes / 1440)} days`;
}

export function localiseTimes(root) {
  for (const time of root.querySelectorAll("time")) {
    const at = new Date(time.dateTime);
    time.title = at.toLocaleString();
    const text = time.classList.contains("waited") ? waited(at) : clock.format(at);
    if (time.textContent !== text) time.textContent = text;
  }
}

function showPictures(root) {
  for (const place of root.querySelectorAll("[data-pictures]")) {
    const address = place.dataset.pictures;
    if (!pictures.has(address)) pictures.set(address, fetch(address).then((answer) => (answer.ok ? answer.text() : "")));
    pictures.get(address).then((text) => {
      place.replaceChildren(...parseHtml(text).body.children);
      // Hide an attachment's plain name once there is a download link for it.
      const linked = [...place.querySelectorAll("bdi")].map((name) => name.textContent);
      for (const name of place.parentElement.querySelectorAll(".files li")) name.hidden = linked.includes(name.textContent);
    });
  }
}

// Keeps each inbox row's message count as it was first shown. A refreshed row has only the first words of a new email,
// so that email must not count as read when the thread is closed.
function keepSeenCounts(root) {
  for (const input of root.querySelectorAll("[data-seen]")) {
    if (!seen.has(input.dataset.seen)) seen.set(input.dataset.seen, input.value);
    input.value = seen.get(input.dataset.seen);
  }
}

function replaceIfChanged(part, fresh, evenIfSelected) {
  const selection = getSelection();
  const beingCopied = !evenIfSelected && !selection.isCollapsed && selection.containsNode(part, true);
  if (!fresh || fresh.innerHTML === rendered.get(part) || beingCopied || part.querySelector(":checked")) return false;
  const controls = () => [...part.querySelectorAll("a, button, summary, input")];
  const opened = [...part.querySelectorAll("details[open]")].map((details) => details.id);
  const typedIn = [...part.querySelectorAll("input[id]")].filter((input) => input.value !== input.defaultValue);
  const kept = [...part.querySelectorAll("[data-keep]"), ...typedIn];
  const focused = part.contains(document.activeElement) && document.activeElement;
  const sameAs = (old) => (control) =>
    control.cloneNode().isEqualNode(old.cloneNode()) && control.parentElement.id === old.parentElement?.id;
  rendered.set(part, fresh.innerHTML);
  part.replaceChildren(...fresh.childNodes);
  for (const element of kept) byId(element.id)?.replaceWith(element);
  showPictures(part);
  keepSeenCounts(part);
  for (const id of opened) byId(id)?.setAttribute("open", "");
  if (focused) (controls().find(sameAs(focused)) ?? document.querySelector("main")).focus({ preventScroll: true });
  return true;
}

// Takes the live parts from a newer copy of this page, and returns whether any had changed.
export function update(page, evenIfSelected = false) {
  updates += 1;
  const changed = parts.filter((part) => replaceIfChanged(part, page.getElementById(part.id), evenIfSelected));
  localiseTimes(document);
  dispatchEvent(new CustomEvent("refreshed", { detail: page }));
  return changed.length > 0;
}

export async function refresh() {
  const updatesBefore = updates;
  const answer = await fetch(follow, { redirect: "manual" });
  // An email's page redirects to its thread once the email has joined one.
  if (answer.type === "opaqueredirect") return location.replace(follow);
  if (!answer.ok) throw new Error(answer.statusText);
  const page = parseHtml(await answer.text());
  // If a form was posted meanwhile, its response is newer than this one.
  return updates === updatesBefore && update(page);
}

async function pollForChanges() {
  const offline = byId("offline");
  for (let unchangedPolls = 0; ; unchangedPolls += 1) {
    const busy = offline.hidden && document.querySelector("[data-busy]");
    await sleep(Math.min((busy ? BUSY_POLL_MS : IDLE_POLL_MS) * 1.2 ** unchangedPolls, MAX_POLL_MS));
    await untilUserReturns();
    try {
      if (await refresh()) unchangedPolls = -1;
      offline.hidden = true;
    } catch {
      offline.hidden = false;
    }
  }
}

async function reportPresence() {
  const tell = (state) => fetch(`${colleagues.dataset.presence}?state=${state}`, { method: "POST", keepalive: true });
  addEventListener("pagehide", () => tell("gone").catch(() => {}));
  for (;;) {
    await untilUserReturns();
    const answer = await tell(Date.now() - lastTypedAt < AWAY_MS ? "typing" : "reading").catch(() => null);
    const others = answer?.ok ? await answer.json().catch(() => []) : [];
    const doing = (each) => `${each.name} ${each.typing ? "is writing a reply here." : "has this thread open too."}`;
    colleagues.textContent = others.map(doing).join(" ");
    colleagues.hidden = others.length === 0;
    await sleep(PRESENCE_MS);
  }
}

for (const name of ["pointermove", "pointerdown", "keydown", "wheel", "focus", "visibilitychange"]) {
  addEventListener(name, () => (lastActiveAt = Date.now()), { passive: true });
}
document.querySelector("[data-main]")?.addEventListener("input", () => (lastTypedAt = Date.now()));

// Remove the token, which is in a cookie by now, and the one-time notices from the address bar.
const address = new URL(location.href);
for (const name of ["token", "done", "about", "saved", "rerun"]) address.searchParams.delete(name);
history.replaceState(null, "", address);

localiseTimes(document);
showPictures(document);
keepSeenCounts(document);
if (follow) pollForChanges();
if (colleagues) reportPresence();
