// Fetches the inbox's suggestions to open an incident. They come from the SQL database, which the inbox must not wait for.

const REFRESH_MS = 60000;
const place = document.getElementById("incident-suggestions");

async function refresh() {
  if (document.hidden || place.contains(document.activeElement)) return;
  const answer = await fetch("/automation/incidents/suggestions", { redirect: "manual" }).catch(() => null);
  if (!answer?.ok) return;
  place.replaceChildren(...new DOMParser().parseFromString(await answer.text(), "text/html").body.children);
}

refresh();
document.addEventListener("visibilitychange", refresh);
setInterval(refresh, REFRESH_MS);
