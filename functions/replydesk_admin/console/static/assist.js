// Asks the model for a reply from the user's instruction, for a long thread's summary, and for translations. Whatever
// the model wrote is only ever shown as text, and nothing here sends mail.

import "./autosave.js";
import { DOUBLE_CLICK_MS, NO_ANSWER, byId, newElement, sleep } from "./dom.js";

const POLL_MS = 600;
const MAX_POLL_MS = 4000;

const threadRoute = `/api/threads/${document.querySelector(".screen").dataset.thread}`;
const reader = new Intl.Locale(navigator.language).minimize();
const language = reader.baseName;

async function fetchJson(route, body) {
  const options = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const answer = await fetch(route, options).catch(() => null);
  const result = await answer?.json().catch(() => null);
  if (!answer?.ok || !result) throw new Error(result?.detail ?? NO_ANSWER);
  return result;
}

// Asks again until the model has finished, and throws if it failed.
async function pollUntilDone(result, route) {
  for (let wait = POLL_MS; result.status === "working"; wait = Math.min(wait * 1.2, MAX_POLL_MS)) {
    await sleep(wait);
    result = await fetchJson(route);
  }
  if (result.status === "failed") throw new Error(`Nothing was written. ${result.error}`);
  return result;
}

// Tell the agent

const form = byId("assist");
const replyBox = byId("reply-text");
// Remembers this tab's request or its result, so that a draft still arrives after a visit to another thread.
const remembered = {
  get: () => JSON.parse(sessionStorage.getItem(threadRoute)),
  set: (draft) => sessionStorage.setItem(threadRoute, JSON.stringify(draft)),
  forget: () => sessionStorage.removeItem(threadRoute),
};
// The reply box's text is shared by all tabs, so an objection to it is too. autosave.js expires the key with its own.
const objectionKey = `replydesk:${document.body.dataset.person}:objection:${document.querySelector(".screen").dataset.thread}`;
let isWriting = false;
let isOverruled = false;

function showStatus(text, className = "muted") {
  byId("assist-status").replaceChildren(newElement("p", { className, textContent: text }));
}

function describeDraft(draft, isBelowTyping) {
  const titles = new Set(draft.citations.filter((each) => !each.document.includes(":")).map((each) => each.title || each.document));
  const from = new Intl.ListFormat("en").format(["your line", ...[...titles].map((title) => `“${title}”`)]);
  const written = `The agent wrote a reply from ${from}${isBelowTyping ? ", below what you had typed" : ""}.`;
  const doubts = [draft.outdated && "The thread has a newer message.", draft.objection].filter(Boolean);
  if (doubts.length) showStatus(`${written} Check it before you send it. ${doubts.join(" ")}`, "notice warn");
  else showStatus(`${written} Nothing is sent or carried out until you do it.`);
}

// Replaces a draft of the agent's that nobody has edited, and otherwise adds to what is in the box. The focus stays
// where it is: in the reply box, a second Ctrl+Enter would send the draft unread.
function putInBox(draft, earlierText) {
  const { value, selectionStart, selectionEnd } = replyBox;
  const isWaitingDraft = value.trim() === byId("decisions").dataset.draft.trim();
  const withoutEarlier = earlierText && value.endsWith(earlierText) ? value.slice(0, -earlierText.length) : value;
  const typed = isWaitingDraft ? "" : withoutEarlier.trimEnd();
  replyBox.value = typed ? `${withoutEarlier === value ? value : typed}\n\n${draft.text}` : draft.text;
  if (typed) replyBox.setSelectionRange(selectionStart, selectionEnd);
  replyBox.dispatchEvent(new Event("input", { bubbles: true }));
  describeDraft(draft, Boolean(typed));
  // The reply first, so that if both do not fit, the objection and the reply's start are what is on screen.
  for (const part of [replyBox, byId("assist-status")]) part.scrollIntoView({ block: "nearest" });
}

// Asks before sending a draft that the checks objected to, unless the user has rewritten it.
function askBeforeSending(event) {
  const draft = JSON.parse(localStorage.getItem(objectionKey));
  if (!draft || isOverruled || !replyBox.value.includes(draft.text.trim())) return;
  event.preventDefault();
  byId("objection-text").textContent = draft.objection;
  const question = byId("objection");
  question.returnValue = "";
  question.onclose = () => {
    if (question.returnValue !== "send") return replyBox.focus();
    isOverruled = true;
    replyBox.form.requestSubmit(event.submitter?.isConnected ? event.submitter : replyBox.form.querySelector("button.main"));
  };
  question.showModal();
  // The second click of a double click may land on "Send it anyway".
  const anyway = question.querySelector("[value=send]");
  anyway.disabled = true;
  setTimeout(() => (anyway.disabled = false), DOUBLE_CLICK_MS);
}

async function requestDraft(start) {
  const earlier = remembered.get();
  const earlierText = earlier?.text ?? earlier?.earlierText;
  const route = `${threadRoute}/draft`;
  isWriting = form.ariaBusy = true;
  showStatus("The agent is writing…");
  try {
    const asked = await start(route);
    remembered.set({ ...asked, earlierText });
    const draft = await pollUntilDone(asked, route);
    if (draft.asked_at !== asked.asked_at) throw new Error("Your later instruction, from another tab, replaced this one.");
    remembered.set(draft);
    if (draft.objection) localStorage.setItem(objectionKey, JSON.stringify({ text: draft.text, objection: draft.objection, at: Date.now() }));
    else if (JSON.parse(localStorage.getItem(objectionKey))?.text === draft.text) localStorage.removeItem(objectionKey);
    isOverruled = false;
    putInBox(draft, earlierText);
    // Resetting the form makes autosave forget the instruction. Put it back in its field, so that it can be refined.
    const { value } = form.elements.instruction;
    form.reset();
    form.elements.instruction.value = value;
  } catch (error) {
    if (earlier?.text) remembered.set(earlier);
    showStatus(error.message, "notice bad");
  }
  isWriting = form.ariaBusy = false;
}

async function resume() {
  const draft = remembered.get();
  if (draft?.text && replyBox.value.includes(draft.text)) return describeDraft(draft, !replyBox.value.startsWith(draft.text));
  if (draft?.status !== "working") return;
  const stored = await fetchJson(`${threadRoute}/draft`).catch(() => null);
  // If a message has been added since, the user has probably answered without waiting for this draft.
  if (stored?.asked_at === draft.asked_at && !stored.outdated && stored.status !== "failed") requestDraft(() => stored);
  else remembered.forget();
}

if (form) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    if (!isWriting) requestDraft((route) => fetchJson(route, { instruction: form.elements.instruction.value }));
  });
  replyBox.form.addEventListener("submit", askBeforeSending);
  replyBox.form.addEventListener("reset", () => {
    remembered.forget();
    form.reset();
    byId("assist-status").replaceChildren();
  });
  resume();
}

// The summary

const summary = byId("model-summary");

async function showSummary() {
  const [text, again] = summary.querySelectorAll(".text, button");
  const { messages } = summary.dataset;
  const route = `${threadRoute}/summary?language=${language}`;
  const isRetry = !again.hidden;
  again.hidden = true;
  text.textContent = "Summarising…";
  let words;
  try {
    let found = await fetchJson(route);
    // A summary that failed is asked for again only by the button, so that opening the thread costs nothing more.
    if (found.status === "none" || isRetry) found = await fetchJson(`${threadRoute}/summary`, { language });
    words = (await pollUntilDone(found, route)).text ?? "The thread has just changed.";
  } catch (error) {
    words = error.message;
    again.hidden = false;
  }
  if (messages === summary.dataset.messages) text.textContent = words;
}

if (summary) {
  summary.querySelector("button").addEventListener("click", showSummary);
  addEventListener("refreshed", ({ detail: page }) => {
    const messages = page.getElementById(summary.id)?.dataset.messages;
    if (!messages || messages === summary.dataset.messages) return;
    summary.dataset.messages = messages;
    showSummary();
  });
  showSummary();
}

// Translations

function hideNeedlessTranslateButtons() {
  for (const place of document.querySelectorAll(".translation")) {
    place.hidden = place.dataset.language.toLowerCase().split("-")[0] === reader.language;
  }
}

async function translate(place) {
  const [button, result, label, text] = place.querySelectorAll("button, .model-text, small, .text");
  const route = `/api/emails/${place.dataset.email}/translation`;
  if (place.ariaBusy === "true") return;
  place.ariaBusy = label.hidden = true;
  result.hidden = false;
  text.textContent = "Translating…";
  try {
    text.textContent = (await pollUntilDone(await fetchJson(route, { language }), `${route}?language=${language}`)).text;
    button.hidden = true;
    label.hidden = false;
  } catch (error) {
    text.textContent = error.message;
  }
  place.ariaBusy = false;
}

addEventListener("click", ({ target }) => target.matches(".translation > button") && translate(target.parentElement));
addEventListener("refreshed", hideNeedlessTranslateButtons);
hideNeedlessTranslateButtons();
