// Keeps a page current by fetching it again and swapping the parts marked `data-live` that have changed.
// The server renders everything, so no customer's text is ever put together into markup here.

const BUSY_MS = 400;
const IDLE_MS = 3000;

const follow = document.body.dataset.follow;
const parts = [...document.querySelectorAll("[data-live]")];
const rendered = new Map(parts.map((part) => [part, part.innerHTML]));
const clock = new Intl.DateTimeFormat(undefined, { day: "numeric", month: "short", hour: "numeric", minute: "2-digit" });

function localise(root) {
  for (const time of root.querySelectorAll("time")) {
    time.title = time.dateTime;
    time.textContent = clock.format(new Date(time.dateTime));
  }
}

function swap(part, fresh) {
  const selection = getSelection();
  const beingCopied = !selection.isCollapsed && selection.containsNode(part, true);
  if (!fresh || fresh.innerHTML === rendered.get(part) || beingCopied) return;
  const controls = () => [...part.querySelectorAll("a, button, summary")];
  const opened = [...part.querySelectorAll("details[open]")].map((details) => details.id);
  const focused = part.contains(document.activeElement) && document.activeElement;
  const sameAs = (old) => (control) =>
    control.cloneNode().isEqualNode(old.cloneNode()) && control.parentElement.id === old.parentElement?.id;
  rendered.set(part, fresh.innerHTML);
  part.replaceChildren(...fresh.childNodes);
  localise(part);
  for (const id of opened) document.getElementById(id)?.setAttribute("open", "");
  if (focused) (controls().find(sameAs(focused)) ?? document.querySelector("main")).focus({ preventScroll: true });
}

async function refresh() {
  const answer = await fetch(follow, { redirect: "manual" });
  // An email's page leads to its thread once it has joined one.
  if (answer.type === "opaqueredirect") return location.replace(follow);
  if (!answer.ok) throw new Error(answer.statusText);
  const page = new DOMParser().parseFromString(await answer.text(), "text/html");
  if (document.getElementById("no-drafts") && page.getElementById("queue")) return location.replace(follow);
  for (const part of parts) swap(part, page.getElementById(part.id));
}

async function keepCurrent() {
  const offline = document.getElementById("offline");
  for (;;) {
    const busy = offline.hidden && document.querySelector("[data-busy]");
    await new Promise((wake) => setTimeout(wake, busy ? BUSY_MS : IDLE_MS));
    if (!document.hidden) offline.hidden = await refresh().then(() => true, () => false);
  }
}

// The token is in a cookie now, and a notice is said once.
const address = new URL(location.href);
for (const name of ["token", "done", "about"]) address.searchParams.delete(name);
history.replaceState(null, "", address);

localise(document);
if (follow) keepCurrent();
