// The inbox screen. Its forms are posted in the background, so that a note, a tag or a refusal leaves typed text and
// chosen files where they are. Opening another thread is an ordinary page load, so nothing of one customer's thread
// can remain on another's.

import "./autosave.js";
import { byId, newElement, parseHtml } from "./dom.js";
import { disableBriefly } from "./forms.js";
import { clock, localiseTimes, refresh, update } from "./live.js";

const MAY_NOT_BE_DONE = "The console did not answer, so that may not have been done. What you typed is kept. Try again.";

const screen = document.querySelector(".screen");
const replyBox = byId("reply-text");
const noteBox = byId("note-text");
const tabs = [...screen.querySelectorAll("#composer [role=tab]")];
const checkboxes = () => [...screen.querySelectorAll("[name=chosen]")];
const chosen = () => checkboxes().filter((box) => box.checked);
const isThisThread = (page) => page.querySelector(".screen")?.dataset.thread === screen.dataset.thread;
let countedRows = byId("inbox").firstElementChild;
let latestPage;
let posting = false;
// After "Send and keep open", the address that the reply was posted to. For a draft it ends in its email's id.
const keptOpen = sessionStorage.keptOpen;
delete sessionStorage.keptOpen;
const approvedReplyIn = (page) => [...page.querySelectorAll("[data-answers]")].find((reply) => keptOpen?.endsWith(`/${reply.dataset.answers}`));
let awaitsApprovedReply = Boolean(keptOpen?.startsWith("/review/")) && !approvedReplyIn(document);

// The reply box and the note box

function showTab(chosenTab) {
  for (const tab of tabs) {
    tab.ariaSelected = String(tab === chosenTab);
    byId(tab.getAttribute("aria-controls")).hidden = tab !== chosenTab;
  }
}

function describeReply() {
  const { files, cc } = replyBox.form.elements;
  const hasExtras = files.files.length > 0 || cc.value !== "";
  const edited = hasExtras || replyBox.value.trim() !== byId("decisions").dataset.draft.trim();
  const label = screen.querySelector("[data-if-edited]");
  if (label) label.textContent = edited ? label.dataset.ifEdited : label.dataset.ifUnedited;
  byId("agents-draft")?.toggleAttribute("hidden", !edited);
  // A file or a Cc that will be sent must be in sight.
  if (hasExtras) byId("reply-extras").open = true;
}

// Changes that somebody else made

// Makes the buttons act on the thread as it is now. Text that the user typed stays, and an untouched draft does not.
function acceptChanges() {
  const untouched = replyBox?.value === replyBox?.defaultValue;
  const typed = replyBox?.value;
  for (const part of screen.querySelectorAll("[data-held]")) {
    const fresh = latestPage.getElementById(part.id);
    if (fresh) part.replaceWith(document.importNode(fresh, true));
  }
  if (replyBox) {
    replyBox.defaultValue = byId("decisions").dataset.draft;
    replyBox.value = untouched ? replyBox.defaultValue : typed;
    describeReply();
  }
  byId("changed").hidden = true;
  localiseTimes(screen);
  disableBriefly();
}

function noticeChanges({ detail: page }) {
  latestPage = page;
  const [shown, current] = [byId("decisions"), page.getElementById("decisions")].map((each) => each.dataset.shows.trim());
  // An approved draft counts as a message only once it is sent, which may be after this page has loaded.
  if (awaitsApprovedReply && approvedReplyIn(document)) {
    awaitsApprovedReply = false;
    if (!screen.contains(document.activeElement)) approvedReplyIn(document).scrollIntoView();
    if (shown !== current && Number(current) === parseInt(shown) + 1) return acceptChanges();
  }
  // A draft for an email that is already on screen may fill the box, if the user has not begun a reply of their own.
  const onlyGainedDraft = current.startsWith(`${shown} `) && !shown.includes(" ");
  if (onlyGainedDraft && !replyBox?.value && document.activeElement !== replyBox) acceptChanges();
  else byId("changed").hidden = shown === current;
}

// Posting

function showProblem(text, link) {
  const notice = newElement("p", { className: "notice bad", role: "alert", textContent: text });
  if (link) notice.append(" ", link);
  byId("notices").replaceChildren(notice);
}

function formData(form, submitter) {
  const data = new FormData(form, submitter);
  if (form.closest("[id^=bulk-]")) for (const box of chosen()) data.append("chosen", box.value);
  for (const time of form.querySelectorAll("[type=datetime-local]")) data.set(time.name, new Date(time.value).toISOString());
  return form.enctype === "multipart/form-data" ? data : new URLSearchParams(data);
}

// Empties a form that has been accepted. Whatever was typed into the note box since then stays there, with the focus.
function clearAccepted(form, data) {
  if (form.id !== "note") return form.reset();
  const added = data.get("text").replaceAll("\r\n", "\n");
  if (noteBox.value.startsWith(added)) noteBox.value = noteBox.value.slice(added.length);
  noteBox.dispatchEvent(new Event("input", { bubbles: true }));
}

async function showResponse(answer, form, data) {
  const page = parseHtml(await answer.text());
  if (!page.querySelector(".screen")) {
    if (answer.ok) return leaveFor(answer.url);
    const message = page.querySelector("[role=alert]") ?? page.querySelector("main .empty p, body > p");
    return showProblem(message?.textContent ?? MAY_NOT_BE_DONE, answer.status === 401 && signInLink());
  }
  if (answer.redirected && (!isThisThread(page) || form.hasAttribute("data-reloads"))) return leaveFor(answer.url);
  byId("notices").replaceChildren(...page.getElementById("notices").childNodes);
  if (answer.ok && form.id !== "bulk-reply") clearAccepted(form, data);
  if (data.has("chosen")) choose(false);
  if (!isThisThread(page)) return refresh();
  update(page, true);
  // The response to a decision, or to a stale button, has just told the user how things stand.
  const decided = data.has("seen") || data.has("version");
  if (decided && (answer.ok || answer.status === 409)) acceptChanges();
  // Stopping the agent, or starting it again, changes whether its draft can be sent.
  else if (form.id === "agent-switch" && byId("changed").hidden) acceptChanges();
}

// Loading this page again leads through the sign-in and back, and autosave then restores the text.
const signInLink = () => newElement("a", { href: document.body.dataset.follow, textContent: "Continue" });

function leaveFor(address) {
  sessionStorage.posted = true;
  location.assign(address);
  return "left";
}

async function post(event) {
  const { target: form, submitter } = event;
  if (event.defaultPrevented || form.getAttribute("method") !== "post" || !screen.contains(form)) return;
  event.preventDefault();
  if (posting) return;
  posting = screen.ariaBusy = true;
  const body = formData(form, submitter);
  const address = submitter?.getAttribute("formaction") ?? form.getAttribute("action");
  if (form.id === "note") noteBox.focus();
  try {
    const answer = await fetch(address, { method: "POST", body, headers: { "Replydesk-Background": "1" } });
    form.closest(":popover-open")?.hidePopover();
    const outcome = answer.status === 204 ? leaveFor(answer.headers.get("Location")) : await showResponse(answer, form, body);
    if (outcome === "left" && body.has("keep_open")) sessionStorage.keptOpen = address.split("?")[0];
    if (outcome === "left") return;
  } catch {
    showProblem(MAY_NOT_BE_DONE);
  }
  posting = screen.ariaBusy = false;
}

// The chosen rows

function describeChosen() {
  const count = chosen().length;
  for (const place of screen.querySelectorAll("[data-chosen-count]")) {
    const noun = place.dataset.chosenCount;
    place.textContent = noun ? `${count} ${noun}${count === 1 ? "" : "s"}` : `${count} chosen`;
  }
  screen.querySelector("[data-chosen-customers]").textContent = chosen().map((box) => box.dataset.customer || "No address").join(", ");
}

function choose(all) {
  for (const box of checkboxes()) box.checked = all;
  describeChosen();
}

// The views' counts

// The tab's last counts show at once, so that the views do not jump about from one thread to the next.
function showCounts() {
  const counts = JSON.parse(sessionStorage.counts ?? "{}");
  for (const place of screen.querySelectorAll("[data-count]")) {
    const count = counts[place.dataset.count];
    // The menu's badge counts the open threads too, and is refreshed with the page.
    place.textContent = place.dataset.count === "open" ? byId("waiting").textContent : count > 99 ? "99+" : count || "";
  }
}

async function fetchCounts() {
  const answer = await fetch("/inbox/counts", { redirect: "manual" }).catch(() => null);
  if (answer?.ok) sessionStorage.counts = await answer.text().catch(() => "{}");
  showCounts();
}

// Snoozing

function offerSnoozeTimes() {
  const now = new Date();
  const morningIn = (days) => new Date(now.getFullYear(), now.getMonth(), now.getDate() + days, 9);
  const times = { later: new Date(+now + 3 * 3600 * 1000), tomorrow: morningIn(1), monday: morningIn((8 - now.getDay()) % 7 || 7) };
  for (const button of screen.querySelectorAll("[data-snooze]")) {
    button.value = times[button.dataset.snooze].toISOString();
    button.querySelector("small").textContent = clock.format(times[button.dataset.snooze]);
  }
}

showCounts();
fetchCounts();
addEventListener("refreshed", () => {
  const rows = byId("inbox").firstElementChild;
  if (rows !== countedRows || screen.querySelector("[data-count=open]").textContent !== byId("waiting").textContent) fetchCounts();
  countedRows = rows;
  showCounts();
});
addEventListener("submit", post);
// A menu's first control gets `autofocus` only as it opens. In the HTML, the browser would try it while the page loads.
addEventListener("beforetoggle", ({ target }) => target.querySelector("[data-menu-focus]")?.setAttribute("autofocus", ""), true);
addEventListener("pageshow", () => {
  posting = screen.ariaBusy = false;
  describeChosen();
});
screen.addEventListener("change", describeChosen);
screen.addEventListener("click", ({ target }) => {
  const tab = target.closest("#composer [role=tab]");
  if (target.dataset.choose) choose(target.dataset.choose === "all");
  if (target.closest("[data-use]")) showTab(tabs[0]);
  if (target.closest("#changed button")) acceptChanges();
  if (!tab) return;
  showTab(tab);
  const box = byId(tab.getAttribute("aria-controls")).querySelector("#reply-text, #note-text");
  box.focus();
  box.setSelectionRange(box.value.length, box.value.length);
});

if (replyBox) {
  replyBox.form.addEventListener("input", describeReply);
  replyBox.form.addEventListener("reset", () => setTimeout(describeReply));
  addEventListener("storage", describeReply);
  describeReply();
}

if (screen.dataset.thread) {
  addEventListener("refreshed", noticeChanges);
  byId("snooze").addEventListener("beforetoggle", offerSnoozeTimes);
  // An unfinished note opens on its own tab, so that the rest of it cannot be typed into the reply.
  if (noteBox.value && !location.hash) showTab(tabs.at(-1));
  screen.querySelector(".thread-rows [aria-current]")?.scrollIntoView({ block: "center" });
  // Open a long thread at the customer's last message, or at the reply just sent, unless there is a position to restore.
  const latest = [...screen.querySelectorAll(`#conversation > :is(.customer${keptOpen ? ", .staff, .agent" : ""}), #earlier`)].at(-1);
  const arrived = performance.getEntriesByType("navigation")[0]?.type === "navigate" && !location.hash;
  if (arrived && latest?.getBoundingClientRect().top > innerHeight / 3) latest.scrollIntoView();
}
