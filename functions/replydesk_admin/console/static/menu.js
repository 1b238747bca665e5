// On a narrow screen the menu and a section's tabs scroll sideways. This keeps the current page's link in view.
const menuLink = document.querySelector(".sidebar [aria-current]");
if (menuLink) menuLink.parentElement.scrollLeft = menuLink.offsetLeft - innerWidth / 2;

const current = document.querySelector(".section-tabs [aria-current]");
const tabs = current?.parentElement;
if (tabs) new ResizeObserver(() => (tabs.scrollLeft = current.offsetLeft - (tabs.clientWidth - current.offsetWidth) / 2)).observe(tabs);
