// Prevents double and accidental form submissions.

import { DOUBLE_CLICK_MS, byId, newElement } from "./dom.js";

const TOO_SOON = "The page has just changed, so that press did nothing. Wait a second, and press again.";

const tooSoon = byId("too-soon");
const isPostButton = (button) => button?.type === "submit" && button.form?.method === "post";
const buttons = () => [...document.querySelectorAll("main button")].filter(isPostButton);
let sending = false;
let enableTimer;

// The second click of a double click can land on the next page's button, and approve the next draft unread or undo a
// pause. So after a POST, submit buttons are disabled until clicks have stopped for a second, or the user types.
export function disableBriefly() {
  for (const button of buttons()) button.ariaDisabled = "true";
  clearTimeout(enableTimer);
  enableTimer = setTimeout(enableButtons, DOUBLE_CLICK_MS);
}

// Says why a press did nothing, until the user types.
export function showHint(text) {
  const hint = newElement("p", { className: "notice warn", textContent: text });
  tooSoon.replaceChildren(hint);
  return hint;
}

function enableButtons() {
  for (const button of buttons()) button.ariaDisabled = null;
}

if (sessionStorage.posted) disableBriefly();
delete sessionStorage.posted;
delete document.body.dataset.loading;

addEventListener("input", () => {
  enableButtons();
  tooSoon.replaceChildren();
});
addEventListener("click", (event) => {
  const button = event.target.closest("button");
  if (!isPostButton(button) || !button.ariaDisabled) return;
  event.preventDefault();
  showHint(TOO_SOON);
  disableBriefly();
});

// Ignore a second submit while the first is under way. It would send a second email, or hide the first response.
addEventListener("submit", (event) => {
  // inbox.js posts the inbox's forms itself.
  if (event.target.method !== "post" || event.target.closest(".screen")) return;
  if (sending) event.preventDefault();
  else if (!event.target.hasAttribute("data-download")) sessionStorage.posted = sending = true;
});
// If the user stops the submission, this page stays open, so its forms must work again.
window.navigation?.addEventListener("navigateerror", () => (sending = false));
addEventListener("pageshow", () => {
  sending = false;
  // After Back, a browser restores the filter fields as the user left them, which no longer matches the list.
  for (const form of document.querySelectorAll("form[action]:not([method])")) form.reset();
});
