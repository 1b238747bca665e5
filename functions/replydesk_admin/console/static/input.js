// The keyboard and dropped files. Each only does what a button or a link on the page does.

const main = document.querySelector("main");
const reply = document.querySelector("#decision textarea");
const drop = document.getElementById("drop");
let sending = false;

function neighbour(step) {
  const links = [...document.querySelectorAll(".queue a")];
  const at = links.findIndex((link) => link.hasAttribute("aria-current"));
  return links[at + step] ?? document.querySelector(`#queue [rel=${step > 0 ? "next" : "prev"}]`);
}

function press(key) {
  if (key === "j" || key === "k") return neighbour(key === "j" ? 1 : -1)?.click();
  const control = [...main.querySelectorAll("[data-key]")].find((each) => each.dataset.key === key);
  // A letter only moves the focus, and Enter acts: a word typed outside the box must not mail a customer.
  control?.focus();
  if (control === reply) reply?.setSelectionRange(reply.value.length, reply.value.length);
}

main.addEventListener("keydown", (event) => {
  if (event.isComposing) return;
  const field = event.target.closest("input, textarea, select");
  const command = event.ctrlKey || event.metaKey;
  if (command && event.key === "Enter" && !event.target.closest("a")) {
    event.preventDefault();
    // Held down, it would go on to approve the next draft, unread.
    if (!event.repeat) (event.target.closest("button") ?? (field ?? reply)?.form?.querySelector("button"))?.click();
  } else if (field && event.key === "Escape") {
    main.focus({ preventScroll: true });
  } else if (!field && !command && !event.altKey && /^[aerjk]$/i.test(event.key) && document.getElementById("queue")) {
    event.preventDefault();
    press(event.key.toLowerCase());
  }
});

if (document.getElementById("queue")) main.focus({ preventScroll: true });

// A second click would send a second email, or hide the first one's answer.
addEventListener("submit", (event) => {
  if (sending) event.preventDefault();
  sending = event.target.method === "post";
});
addEventListener("pageshow", () => (sending = false));
addEventListener("beforeunload", (event) => {
  if (reply && !sending && reply.value !== reply.defaultValue) event.preventDefault();
});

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
