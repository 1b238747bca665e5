// Autosaves every field marked `data-autosave` in localStorage, until the server confirms that it has the text. So a
// restart, an expired session or a wrong click loses nothing. All tabs share the text. In a form with a `version`
// field, text is restored only if it was typed against that same version.

import { byId, newElement } from "./dom.js";

const PREFIX = `replydesk:${document.body.dataset.person}:`;
const MAX_AGE_MS = 7 * 24 * 3600 * 1000;

const keysIn = (names = "") => names.split(" ").filter(Boolean).map((name) => PREFIX + name);
const textAt = (key) => JSON.parse(localStorage.getItem(key))?.text;
// A reply belongs to its thread, whichever draft waits there.
const versionOf = (field) => (field.form.id === "reply" ? undefined : field.form.elements.version?.value);
const showRestoredNotice = (field, visible) => field.form.querySelector(".restored")?.toggleAttribute("hidden", !visible);

function save(field) {
  const key = PREFIX + field.dataset.autosave;
  // An empty box is not stored, or it would later be restored over a draft that has arrived since.
  if (!field.value && !field.defaultValue) localStorage.removeItem(key);
  else localStorage.setItem(key, JSON.stringify({ text: field.value, at: Date.now(), version: versionOf(field) }));
}

function isOutdated(field) {
  const stored = JSON.parse(localStorage.getItem(PREFIX + field.dataset.autosave));
  return stored !== null && stored.version !== versionOf(field);
}

// Shows autosaved text beside the form, when a colleague has saved a newer version since it was typed. Restoring it
// into the field would hide their text, and overwrite it at the next save.
function showOutdatedText(text) {
  const aside = byId("outdated");
  aside.append(newElement("div", { className: "text", textContent: text }));
  aside.hidden = false;
}

function restore(field) {
  if (isOutdated(field)) return;
  field.value = textAt(PREFIX + field.dataset.autosave) ?? field.defaultValue;
  showRestoredNotice(field, field.value !== field.defaultValue);
}

// Appends a draft or a saved answer to the field, so that it never replaces what the user typed.
function append(field, text) {
  field.value = [field.value.trim(), text].filter(Boolean).join("\n\n");
  save(field);
}

const saved = keysIn(document.body.dataset.saved);
for (const key of Object.keys(localStorage).filter((each) => each.startsWith("replydesk:"))) {
  if (saved.includes(key) || Date.now() - JSON.parse(localStorage[key]).at > MAX_AGE_MS) localStorage.removeItem(key);
}

for (const field of document.querySelectorAll("[data-autosave]")) {
  const key = PREFIX + field.dataset.autosave;
  // Without this, Back would refill the field with text that was already sent, ready to be sent again.
  field.autocomplete = "off";
  const stored = textAt(key);
  // On a slow connection, the user may have started typing before this script loaded.
  if (stored === undefined && field.value !== field.defaultValue) save(field);
  if (stored && stored !== field.value && isOutdated(field)) showOutdatedText(stored);
  if (stored !== undefined && stored !== field.value) restore(field);
  if (field.dataset.add && !field.value.includes(field.dataset.add)) append(field, field.dataset.add);
  field.addEventListener("input", () => save(field));
  addEventListener("storage", (event) => event.key === key && restore(field));
  addEventListener("pageshow", (event) => event.persisted && restore(field));
  field.form.addEventListener("reset", () => {
    localStorage.removeItem(key);
    showRestoredNotice(field, false);
  });
}

addEventListener("click", (event) => {
  const text = event.target.closest("[data-use]")?.dataset.use;
  const field = document.querySelector("textarea[data-main]");
  if (!text || !field) return;
  append(field, text);
  field.dispatchEvent(new Event("input", { bubbles: true }));
  event.target.closest("#answer-picker")?.removeAttribute("open");
  field.focus();
});
