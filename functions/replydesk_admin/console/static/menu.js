// On a narrow screen a section's tabs scroll sideways. This keeps the current one in view.
const current = document.querySelector(".section-tabs [aria-current]");
const tabs = current?.parentElement;
if (tabs) new ResizeObserver(() => (tabs.scrollLeft = current.offsetLeft - (tabs.clientWidth - current.offsetWidth) / 2)).observe(tabs);
