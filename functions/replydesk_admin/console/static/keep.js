// What is typed into a box marked `data-keep` stays in this browser until the server says that it has it.
// So a restart, an expired session or a wrong click loses no text.

const PREFIX = `replydesk:${document.body.dataset.person}:`;
const LIFE_MS = 7 * 24 * 3600 * 1000;

const keysIn = (names = "") => names.split(" ").filter(Boolean).map((name) => PREFIX + name);
const textIn = (stored) => JSON.parse(stored)?.text;
const store = (key, text) => localStorage.setItem(key, JSON.stringify({ text, at: Date.now() }));

function keep(box) {
  const key = PREFIX + box.dataset.keep;
  if (box.value === box.defaultValue) localStorage.removeItem(key);
  else store(key, box.value);
}

// A suggestion is added to what is there, never put in its place.
function add(box, text) {
  box.value = [box.value.trim(), text].filter(Boolean).join("\n\n");
  keep(box);
}

// Tabs share one copy. A tab puts its own text back at once if another empties that, and on leaving if it is replaced.
function defend(box, key) {
  let typed = false;
  let replaced = false;
  box.addEventListener("input", () => ([typed, replaced] = [true, false]));
  addEventListener("storage", ({ key: changed, oldValue, newValue }) => {
    if (changed !== key || !box.value || box.value === box.defaultValue) return;
    if (newValue === null || textIn(newValue) === "") keep(box);
    else replaced = typed && (textIn(newValue) ?? textIn(oldValue)) !== box.value;
  });
  addEventListener("pagehide", () => replaced && keep(box));
}

for (const key of Object.keys(localStorage).filter((each) => each.startsWith("replydesk:"))) {
  if (Date.now() - JSON.parse(localStorage[key]).at > LIFE_MS) localStorage.removeItem(key);
}
// An entry with no text tells another tab that the box was sent, not emptied.
for (const key of keysIn(document.body.dataset.saved)) store(key, undefined);

for (const box of document.querySelectorAll("[data-keep]")) {
  const key = PREFIX + box.dataset.keep;
  const kept = textIn(localStorage.getItem(key));
  const sayRestored = (so) => box.form.querySelector(".restored")?.toggleAttribute("hidden", !so);
  // On a slow line, typing can begin before this script has come.
  if (kept === undefined && box.value !== box.defaultValue) keep(box);
  if (kept !== undefined && kept !== box.value) {
    box.value = kept;
    sayRestored(true);
  }
  // An edit of a draft that can no longer be approved moves to its thread's reply.
  for (const other of keysIn(box.dataset.inherit)) {
    const edit = textIn(localStorage.getItem(other));
    if (!edit) continue;
    if (!box.value.includes(edit)) add(box, edit);
    localStorage.removeItem(other);
    sayRestored(true);
  }
  if (box.dataset.add && !box.value.includes(box.dataset.add)) add(box, box.dataset.add);
  defend(box, key);
  box.addEventListener("input", () => keep(box));
  box.form.addEventListener("reset", () => {
    localStorage.removeItem(key);
    sayRestored(false);
  });
}

addEventListener("click", (event) => {
  const text = event.target.closest("[data-use]")?.dataset.use;
  const box = document.querySelector("textarea[data-main]");
  if (!text || !box) return;
  add(box, text);
  box.dispatchEvent(new Event("input", { bubbles: true }));
  event.target.closest("#picks")?.removeAttribute("open");
  box.focus();
});
