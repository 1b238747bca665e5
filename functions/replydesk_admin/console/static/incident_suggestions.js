// Fetches the inbox's suggestions to open an incident. They come from the SQL database, which the inbox must not wait for.

import { byId, parseHtml } from "./dom.js";

const REFRESH_MS = 60000;
const place = byId("incident-suggestions");

async function refresh() {
  if (document.hidden || place.contains(document.activeElement)) return;
  const answer = await fetch("/automation/incidents/suggestions", { redirect: "manual" }).catch(() => null);
  if (!answer?.ok) return;
  place.replaceChildren(...parseHtml(await answer.text()).body.children);
}

refresh();
document.addEventListener("visibilitychange", refresh);
setInterval(refresh, REFRESH_MS);
