// A form is posted once, and only on purpose.

const REST_MS = 1000;
const TOO_SOON = "This is a new page, so that press did nothing. Wait a second, and press again.";

const tooSoon = document.getElementById("too-soon");
const posts = (button) => button?.type === "submit" && button.form?.method === "post";
const buttons = [...document.querySelectorAll("main button")].filter(posts);
let sending = false;
let waking;

// A second press that was meant for the page before would land on this one's button, and approve the next draft unread,
// or undo a pause. So after a post, the buttons rest until such presses have stopped for a moment, or somebody types.
function rest() {
  for (const button of buttons) button.ariaDisabled = "true";
  clearTimeout(waking);
  waking = setTimeout(wake, REST_MS);
}

function wake() {
  for (const button of buttons) button.ariaDisabled = null;
}

if (sessionStorage.posted) rest();
delete sessionStorage.posted;
delete document.body.dataset.loading;

addEventListener("input", () => {
  wake();
  tooSoon.replaceChildren();
});
addEventListener("click", (event) => {
  const button = event.target.closest("button");
  if (!posts(button) || !button.ariaDisabled) return;
  event.preventDefault();
  tooSoon.replaceChildren(Object.assign(document.createElement("p"), { className: "notice warn", textContent: TOO_SOON }));
  rest();
});

// On the same page, a second click would send a second email, or hide the first one's answer.
addEventListener("submit", (event) => {
  if (event.target.method !== "post") return;
  if (sending) event.preventDefault();
  else if (!event.target.hasAttribute("data-download")) sessionStorage.posted = sending = true;
});
// The page also stays if its post is stopped.
window.navigation?.addEventListener("navigateerror", () => (sending = false));
addEventListener("pageshow", () => {
  sending = false;
  // After Back, a browser refills the filters as they were left, which is not what the list shows.
  for (const form of document.querySelectorAll("form[action]:not([method])")) form.reset();
});

// Closing a thread leads back to the part of the inbox that this tab was working through.
const inbox = document.getElementById("inbox");
if (inbox) sessionStorage.view = new URL(inbox.action).search;
const closing = document.getElementById("close");
if (closing) closing.action += sessionStorage.view ?? "";
