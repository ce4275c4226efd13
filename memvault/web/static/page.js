// What makes the server's pages pleasant. Every link and form also works without it.

const $ = (selector, within = document) => within.querySelector(selector);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];

function toast(text) {
  $("#toast").replaceChildren(Object.assign(document.createElement("p"), { textContent: text }));
}

// A reload shouldn't say "Saved" again.
const address = new URL(location);
if (address.searchParams.has("done")) {
  address.searchParams.delete("done");
  history.replaceState(null, "", address);
}

addEventListener("change", ({ target }) => {
  if (target.matches("[data-live] :is(select, [type=number])")) target.form.requestSubmit();
});

addEventListener("formdata", ({ target, formData }) => {
  if (!target.matches("[data-live]")) return;
  for (const [name, value] of [...formData]) if (!value) formData.delete(name);
}, true);

// Pins and dismissals keep the reader's place on the page.
async function submitInPlace(form, button) {
  const place = all("[data-item]").indexOf(form.closest("[data-item]"));
  const body = new URLSearchParams(new FormData(form, button));
  button.disabled = true;
  try {
    const response = await fetch(form.getAttribute("action"), { method: "POST", body });
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    if (!response.ok) return toast(all(".empty h2, .empty h2 + p:not(:has(a))", page).map((each) => each.textContent).join(" ") || "That was refused. Reload the page.");
    for (const part of ["#main", "#side"]) $(part).replaceWith($(part, page));
    toast($("#toast", page).textContent);
    const items = all("[data-item]");
    (document.getElementById(button.id) ?? items[Math.min(place, items.length - 1)])?.focus({ preventScroll: true });
  } catch {
    toast("memvault isn't answering. Start it again with “memvault ui”.");
  } finally {
    button.disabled = false;
  }
}

addEventListener("submit", (event) => {
  if (!event.target.matches("[data-stay]")) return;
  event.preventDefault();
  submitInPlace(event.target, event.submitter);
});

addEventListener("click", async ({ target }) => {
  if (!target.dataset.copy) return;
  const source = document.getElementById(target.dataset.copy);
  try {
    await navigator.clipboard.writeText(source.textContent);
    toast("Copied.");
  } catch {
    getSelection().selectAllChildren(source); // no clipboard over plain HTTP from another machine
  }
});

// The code in a tool call gets its colours when it is unfolded.
addEventListener("toggle", ({ target }) => {
  if (!target.open || !target.matches(".fold")) return;
  all("code[data-language]", target).forEach(async (code) => {
    const body = new URLSearchParams({ code: code.textContent, language: code.dataset.language });
    delete code.dataset.language;
    const response = await fetch("/highlight", { method: "POST", body }).catch(() => null);
    if (response?.ok) code.innerHTML = await response.text();
  });
}, true);

for (const long of all(".user .long")) {
  if (long.offsetHeight < 500) continue;
  const button = Object.assign(document.createElement("button"), { className: "button", textContent: "Show all" });
  button.addEventListener("click", () => {
    long.classList.remove("clamped");
    button.remove();
  });
  long.classList.add("clamped");
  long.after(button);
}

// On a narrow screen the rail covers the conversation until something in it is chosen.
const rail = $("#rail");
rail?.addEventListener("click", ({ target }) => target.closest("a[href]") && rail.togglePopover(false));
rail?.addEventListener("toggle", () => $("[aria-current]", rail)?.scrollIntoView({ block: "nearest" }));

// The outline follows the reader.
const prompts = all(".outline a[href^='#']").map((link) => [link, $(link.hash)]);
function follow() {
  const [current] = prompts.findLast(([, turn]) => turn.getBoundingClientRect().top < innerHeight / 3) ?? prompts[0];
  if (current.ariaCurrent || !current.isConnected) return;
  for (const [link] of prompts) link.ariaCurrent = link === current ? "true" : null;
  const list = current.parentElement;
  list.scrollTop += current.getBoundingClientRect().top - list.getBoundingClientRect().top - list.clientHeight / 2;
}
if (prompts.length) {
  addEventListener("scroll", follow, { passive: true });
  follow();
}
