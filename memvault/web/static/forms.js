// Sends the forms that change something, without leaving the page until that has worked. So nothing typed is lost.

import { showUndone, showVerdict } from "./review.js";

const $ = (selector, within = document) => within.querySelector(selector);
const LONGEST_FORM = 1 << 20; // the server refuses more

let isUnsaved = Boolean($("[data-guarded]")?.dataset.guarded);
addEventListener("input", ({ target }) => {
  if (target.matches(".rewrite textarea")) target.form.dataset.guarded = "";
  isUnsaved ||= Boolean(target.closest("[data-guarded]"));
});
addEventListener("click", ({ target }) => (isUnsaved &&= !target.closest("[data-cancel]")));
addEventListener("beforeunload", (event) => isUnsaved && $("[data-guarded]") && event.preventDefault());

function toast(text) {
  $("#toast").replaceChildren(Object.assign(document.createElement("p"), { textContent: text }));
}

// In the editor the message stays: a toast would be gone before the server is back.
function refuse(form, text) {
  if (!form.matches("[data-guarded]")) return toast(text);
  $(":scope > :last-child", form).before(Object.assign(document.createElement("p"), { className: "notice bad unsent", role: "alert", textContent: text }));
}

async function send(form, button) {
  const body = new URLSearchParams(new FormData(form, button));
  $(".unsent", form)?.remove();
  if (`${body}`.length > LONGEST_FORM) {
    return toast("That is too long to send from here. Shorten it, or save it with “memvault remember” or “memvault edit”.");
  }
  let response, page;
  try {
    response = await fetch(form.getAttribute("action"), { method: "POST", body });
    page = new DOMParser().parseFromString(await response.text(), "text/html");
  } catch {
    return refuse(form, "memvault isn't answering. Keep this page open, start it again with “memvault ui”, and try once more.");
  }
  if (!response.redirected && $("#main :is([data-guarded], .checks)", page)) {
    // The same page, with the reason and all that was typed.
    for (const part of ["#main", "#side"]) $(part).replaceWith($(part, page));
    document.title = page.title;
    isUnsaved = true;
    Object.assign($("[role=alert]"), { tabIndex: -1 }).focus();
  } else if (!response.ok) {
    const reasons = [...page.querySelectorAll(".empty h2, .empty h2 + p:not(:has(a))")].map((each) => each.textContent);
    refuse(form, reasons.join(" ") || "That was refused. Open the link that “memvault ui” printed in another tab, and try again here.");
  } else if (form.matches("[data-verdict], [data-undo]")) {
    toast($("#toast", page).textContent);
    if (form.matches("[data-undo]")) showUndone(form, page);
    else showVerdict(form, button, page, new URL(response.url).searchParams.get("done") === "settled");
  } else {
    isUnsaved = false;
    location.assign(response.url);
    await new Promise((resolve) => setTimeout(resolve, 5000)); // a click before the page has gone would send it again
  }
}

let sending = null;
addEventListener("pageshow", () => (sending = null));
addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.method !== "post" || form.matches("[data-stay]")) return;
  event.preventDefault();
  if (sending) return; // a second click would find the note changed by the first
  (sending = form).ariaBusy = "true";
  try {
    await send(form, event.submitter ?? $("button", form));
  } finally {
    form.ariaBusy = sending = null;
  }
});
