// Search as you type, from any page.

const form = document.querySelector("#finder");
const box = form.elements.query;
const SLOW = 300; // ms. Past this, keywords answer each key and the full search waits for a pause.
const PAUSE = 400;

let wanted = null; // only the newest request waits, so that typing never queues work on the server
let running = null;
let isSlow = false;
let timer;

function chosen() {
  return new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
}

function show(page, parameters) {
  const isHere = Boolean(document.querySelector("#results"));
  const focused = document.activeElement.closest("#results [data-item]")?.dataset.item;
  dispatchEvent(new CustomEvent("move", { detail: { next: `/search?${parameters}`, isNew: !isHere } }));
  for (const part of [isHere && page.querySelector("#results") ? "#results" : "#main", "#side"]) {
    document.querySelector(part).replaceWith(page.querySelector(part));
  }
  document.title = page.title;
  box.placeholder = page.querySelector("#query")?.placeholder ?? box.placeholder;
  if (!parameters.has("limit")) scrollTo(0, 0);
  [...document.querySelectorAll("#results [data-item]")].find((hit) => hit.dataset.item === focused)?.focus();
}

async function work() {
  form.ariaBusy = "true";
  while (wanted) {
    const { parameters, isQuick } = wanted;
    const sent = new URLSearchParams(parameters);
    const began = performance.now();
    wanted = null;
    if (isQuick) sent.set("mode", "keyword");
    try {
      const response = await fetch(`/search?${sent}`);
      const page = new DOMParser().parseFromString(await response.text(), "text/html");
      if (!isQuick) isSlow = performance.now() - began > SLOW;
      show(page, parameters);
    } catch {
      const message = Object.assign(document.createElement("p"), { textContent: "memvault isn't answering. Is “memvault ui” still running?" });
      document.querySelector("#toast").replaceChildren(message);
    }
  }
  form.ariaBusy = running = null;
}

function ask(parameters, isQuick = false) {
  clearTimeout(timer);
  wanted = { parameters, isQuick };
  if (isQuick) timer = setTimeout(() => ask(parameters), PAUSE);
  return (running ??= work());
}

addEventListener("input", ({ target, isComposing }) => {
  // Typing must not replace a form that holds unsaved words: there, Enter searches.
  if (target.form !== form || isComposing || document.querySelector("[data-guarded]")) return;
  const parameters = chosen();
  const mode = parameters.get("mode");
  const isTyping = target === box && Boolean(document.querySelector("#results"));
  ask(parameters, isTyping && mode !== "keyword" && (isSlow || mode === "deep"));
});
box.addEventListener("compositionend", () => box.dispatchEvent(new Event("input", { bubbles: true })));

form.addEventListener("submit", async (event) => {
  if (document.querySelector("[data-guarded]")) return;
  event.preventDefault();
  await ask(chosen());
  document.querySelector("#results [data-item]")?.focus();
});

addEventListener("click", (event) => {
  const more = event.target.closest("[data-more]");
  if (!more) return;
  event.preventDefault();
  const parameters = chosen();
  parameters.set("limit", new URL(more.href).searchParams.get("limit"));
  ask(parameters);
});

if (location.pathname === "/search" && !box.value) box.focus();
