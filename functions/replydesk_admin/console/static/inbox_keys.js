// The inbox's keys. A letter only moves the focus, opens a menu or opens another thread, and is never typed into a box.
// Whatever sends or changes something takes Enter or Ctrl+Enter.

import { showHint } from "./forms.js";
import { fieldOf, hasCommandKey, moveFocus } from "./input.js";

const TYPING_PAUSE_MS = 800;

const main = document.querySelector("main");
const screen = document.querySelector(".screen");
const rows = () => [...screen.querySelectorAll(".thread-rows a")];
const currentRow = () => document.activeElement.closest(".thread-rows li")?.querySelector("a") ?? screen.querySelector(".thread-rows [aria-current]");
const isSubmitButton = (element) => element.closest("button")?.type === "submit" && element.closest("button").form;
const isVisible = (element) => element.checkVisibility();
// Somebody may type a sentence while the focus is outside any box. After a key that is no shortcut, shortcuts are off
// until they pause. If the sentence began with J, the next thread is loading, so sessionStorage carries this over.
let hasTypedOutsideBox = Boolean(sessionStorage.isTyping);
let strayKeyAt = hasTypedOutsideBox ? performance.now() : -Infinity;
delete sessionStorage.isTyping;
const isTyping = () => performance.now() - strayKeyAt <= TYPING_PAUSE_MS;

function moveInQueue(step) {
  const isChoosing = screen.querySelector("[name=chosen]:checked") || document.activeElement.closest(".thread-rows");
  if (!screen.dataset.thread || isChoosing) return moveFocus(rows(), step, currentRow());
  const at = rows().indexOf(currentRow());
  const otherPage = screen.querySelector(`#inbox [rel=${step > 0 ? "next" : "prev"}]`);
  (rows()[at < 0 ? 0 : at + step] ?? otherPage)?.click();
}

// Opens what the key names. A button that would change something only gets the focus.
function goTo(control) {
  if (control.matches("button") && !isSubmitButton(control)) control.click();
  if (!control.matches("[role=tab]") && !screen.querySelector(":popover-open")) control.focus();
}

function runShortcut(key) {
  const controls = [...screen.querySelectorAll("[data-key]")].filter((each) => each.dataset.key === key && isVisible(each));
  // The buttons for the chosen rows show only while some are ticked, and then their keys win over the open thread's.
  const control = controls.find((each) => each.closest("#bulk")) ?? controls.at(-1);
  const firstForChosen = screen.querySelector("#bulk [data-key]");
  if (key === "j" || key === "k") moveInQueue(key === "j" ? 1 : -1);
  else if (key === "x") currentRow()?.parentElement.querySelector("[name=chosen]")?.click();
  else if (key === "b") firstForChosen.focus();
  else if (control) goTo(control);
  else return false;
  return true;
}

// Ctrl+Enter outside a box sends only a draft that is on screen and that nobody has typed at. Otherwise it goes to the
// box that is showing, or to the button of a proposed action.
function sendFromOutsideBox() {
  const box = screen.querySelector("[role=tabpanel]:not([hidden]) :is(#reply-text, #note-text)");
  const isUntouchedDraft = box?.id === "reply-text" && box.value && box.value === box.defaultValue;
  if (isUntouchedDraft && !hasTypedOutsideBox) return box.form.querySelector("button.main").click();
  const approve = box?.id === "reply-text" && !box.value && screen.querySelector("[data-key=p]");
  if (approve) return focusWithHint(approve, "Nothing has run yet. Press Enter to approve and run it.");
  if (!box?.value) return box?.focus();
  focusWithHint(box, box.id === "note-text" ? "Not added yet. Press Ctrl+Enter again to add the note." : "Not sent yet. Press Ctrl+Enter again to send.");
  // If any text were selected, the next key would replace it.
  box.setSelectionRange(box.value.length, box.value.length);
}

function focusWithHint(control, text) {
  control.focus();
  const hint = showHint(text);
  control.addEventListener("blur", () => hint.remove(), { once: true });
}

addEventListener("keydown", (event) => {
  const menu = screen.querySelector(":popover-open");
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (event.isComposing || fieldOf(event) || screen.querySelector("dialog[open]")) return;
  if (hasCommandKey(event)) {
    if (event.key !== "Enter" || event.target.closest("a")) return;
    event.preventDefault();
    if (!event.repeat && !menu && !event.target.closest(".queue-pane, .customer-pane")) sendFromOutsideBox();
  } else if (step && (menu || event.altKey || event.target.closest(".thread-rows"))) {
    event.preventDefault();
    if (menu) moveFocus([...menu.querySelectorAll("button, input:not([type=hidden])")], step);
    else moveInQueue(step);
  } else if (event.key === "Escape" && !menu) {
    main.focus({ preventScroll: true });
  } else if ([...event.key].length === 1 && !event.altKey) {
    // Space scrolls or toggles as usual, except on a submit button, which it would press.
    if (event.key === " " && !isSubmitButton(event.target)) return;
    event.preventDefault();
    // Caps Lock makes no difference, but Shift and a letter is the start of a sentence.
    const key = event.shiftKey ? event.key : event.key.toLowerCase();
    if (!menu && !isTyping() && runShortcut(key)) return;
    strayKeyAt = performance.now();
    hasTypedOutsideBox = true;
    // The sentence may end with Enter, which must not find a button under the focus.
    menu?.hidePopover();
    main.focus({ preventScroll: true });
  }
});

addEventListener("pagehide", () => {
  if (isTyping()) sessionStorage.isTyping = true;
});

if (screen.dataset.thread && document.activeElement === document.body) main.focus({ preventScroll: true });
