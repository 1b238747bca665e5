// On a narrow screen a section's tabs scroll sideways. This brings the current one into view.
const current = document.querySelector(".section-tabs [aria-current]");
if (current) current.parentElement.scrollLeft = current.offsetLeft - (current.parentElement.clientWidth - current.offsetWidth) / 2;
