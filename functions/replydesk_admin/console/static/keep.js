// What is typed into a box marked `data-keep` stays in this browser until the server says that it has it.
// So a restart, an expired session or a wrong click loses no text.

const PREFIX = `replydesk:${document.body.dataset.person}:`;
const LIFE_MS = 7 * 24 * 3600 * 1000;

for (const key of Object.keys(localStorage).filter((each) => each.startsWith("replydesk:"))) {
  if (Date.now() - JSON.parse(localStorage[key]).at > LIFE_MS) localStorage.removeItem(key);
}
for (const name of document.body.dataset.saved.split(" ")) localStorage.removeItem(PREFIX + name);

for (const box of document.querySelectorAll("[data-keep]")) {
  const key = PREFIX + box.dataset.keep;
  const kept = JSON.parse(localStorage.getItem(key));
  const keep = () => {
    if (box.value === box.defaultValue) localStorage.removeItem(key);
    else localStorage.setItem(key, JSON.stringify({ text: box.value, at: Date.now() }));
  };
  if (kept && kept.text !== box.value) {
    box.value = kept.text;
    box.form.querySelector(".restored")?.removeAttribute("hidden");
  }
  // On a slow line, typing can begin before this script has come.
  if (!kept) keep();
  box.addEventListener("input", keep);
  box.form.addEventListener("reset", () => {
    localStorage.removeItem(key);
    box.form.querySelector(".restored")?.setAttribute("hidden", "");
  });
}

// A suggestion is added to what is there, never put in its place.
addEventListener("click", (event) => {
  const text = event.target.closest("[data-use]")?.dataset.use;
  const box = document.querySelector("textarea[data-main]");
  if (!text || !box) return;
  box.value = [box.value.trim(), text].filter(Boolean).join("\n\n");
  box.dispatchEvent(new Event("input", { bubbles: true }));
  event.target.closest("#picks")?.removeAttribute("open");
  box.focus();
});
