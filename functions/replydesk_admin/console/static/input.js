// The keys that every page has, the saved-answer picker and file uploads. The inbox's own keys are in inbox_keys.js.

import { byId, parseHtml } from "./dom.js";

const main = document.querySelector("main");
const drop = byId("drop");
const picker = byId("answer-picker");

export const fieldOf = (event) => event.target.closest("textarea, select, input:not([type=checkbox], [type=file])");
export const hasCommandKey = (event) => (event.ctrlKey || event.metaKey) && !event.getModifierState("AltGraph");

export function moveFocus(among, step, from = document.activeElement) {
  among[Math.max(0, among.indexOf(from) + step)]?.focus();
}

// Presses the main button of the field's own form, and never that of another form.
function submitFrom(field, event) {
  event.preventDefault();
  // Ignore key repeat. Holding the keys down would go on to approve the next draft, unread.
  if (event.repeat) return;
  (field.form?.querySelector("button.main") ?? field.form?.querySelector("button:not([type])"))?.click();
}

addEventListener("keydown", (event) => {
  if (event.isComposing) return;
  const field = fieldOf(event);
  if (field && hasCommandKey(event) && event.key === "Enter") submitFrom(field, event);
  else if (event.key === "Enter" && event.repeat && !field) event.preventDefault();
  // By default, Enter in the Cc field or the saved-answer search would submit the reply.
  else if (event.key === "Enter" && field?.matches("#reply input")) event.preventDefault();
  else if (field && event.key === "Escape" && !field.closest(":popover-open")) main.focus({ preventScroll: true });
  else if (field || hasCommandKey(event) || main.querySelector(".screen")) return;
  // Typing moves the focus off a submit button, so that a space cannot press it.
  else if (event.key.length === 1 && event.target.closest("form[method=post] button")) {
    event.preventDefault();
    main.focus({ preventScroll: true });
  } else if (event.key === "j" || event.key === "k") moveFocus([...main.querySelectorAll(".rows a")], event.key === "j" ? 1 : -1);
  else if (event.key === "/" && main.querySelector("[type=search]")) {
    event.preventDefault();
    main.querySelector("[type=search]").focus();
  }
});

if (picker) {
  const [search, list] = picker.querySelectorAll("input, div");
  const show = async () => {
    const asked = search.value;
    const answer = await fetch(`/answers/picks?${new URLSearchParams({ search: asked })}`);
    const page = parseHtml(await answer.text());
    if (answer.ok && asked === search.value) list.replaceChildren(...page.body.children);
  };
  let pending;
  search.addEventListener("input", () => {
    clearTimeout(pending);
    pending = setTimeout(show, 200);
  });
  picker.addEventListener("toggle", () => {
    if (!picker.open) return;
    search.focus();
    show();
  });
}

if (drop) {
  const hasFile = (event) => event.dataTransfer.types.includes("Files");
  addEventListener("dragover", (event) => {
    if (!hasFile(event)) return;
    event.preventDefault();
    drop.classList.add("over");
  });
  addEventListener("dragleave", () => drop.classList.remove("over"));
  addEventListener("drop", (event) => {
    if (!hasFile(event)) return;
    event.preventDefault();
    drop.elements.file.files = event.dataTransfer.files;
    drop.requestSubmit();
  });
}

// Check the size of uploads here, because API Gateway rejects a large request without explaining why.
addEventListener("change", ({ target }) => {
  const maxBytes = Number(document.body.dataset.maxFileBytes);
  if (!maxBytes || !target.files) return;
  const size = [...target.files].reduce((sum, file) => sum + file.size, 0);
  target.setCustomValidity(size > maxBytes ? `Files can come to ${maxBytes / 1e6} MB here. Send a link instead.` : "");
  target.reportValidity();
});
