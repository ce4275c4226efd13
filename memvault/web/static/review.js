// Brings the review page up to date after a verdict. No card moves, so a second click can't settle another.

const $ = (selector, within = document) => within.querySelector(selector);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

// Turn a card into a record of what became of it, of the same height and with nothing to click where its buttons were.
function settle(card, words, undo) {
  card.style.height = `${card.getBoundingClientRect().height}px`;
  for (const part of all(":scope > :not(.sides, pre), form", card)) part.remove();
  for (const part of card.children) part.inert = true;
  card.classList.replace("case", "settled");
  delete card.dataset.item;
  const bar = undo ?? element("p", { className: "undo notice" });
  bar.replaceChildren(element("span", { textContent: words }), ...all("button", bar));
  card.prepend(bar);
}

function update(page) {
  for (const card of all("#cases > article")) {
    const fresh = page.getElementById(card.id);
    if (!fresh) {
      if (card.matches(".case")) settle(card, "This no longer waits here.");
    } else if (card.matches(".case") && card.dataset.version === fresh.dataset.version) {
      fresh.remove();
    } else {
      const typed = $("textarea", card);
      if (typed && typed.value !== typed.defaultValue && $("textarea", fresh)) {
        $("textarea", fresh).value = typed.value;
        $(".rewrite form", fresh).dataset.guarded = "";
        $(".rewrite", fresh).open = true;
      }
      card.replaceWith(fresh);
    }
  }
  $("#cases > .empty")?.remove();
  $("#cases").append(...$("#cases", page).children);
  const chips = $("#main .chips");
  if (chips) {
    chips.style.minHeight = `${chips.getBoundingClientRect().height}px`;
    chips.replaceChildren(...($("#main .chips", page)?.children ?? []));
  }
  $("#main .pager")?.remove();
  $("#main").append(...all("#main .pager", page));
  $("#side").replaceWith($("#side", page));
}

export function showVerdict(form, button, page, isSettled) {
  const card = form.closest(".case");
  const id = card.id;
  if (isSettled) {
    const undo = $("[data-undo]", page);
    settle(card, `You chose “${button.textContent}”.${undo ? "" : " This can't be undone."}`, undo);
  }
  update(page);
  document.getElementById(id).focus({ preventScroll: true });
}

export function showUndone(form, page) {
  const id = form.closest(".settled")?.id;
  if (id) form.replaceChildren(element("span", { textContent: "Undone." }));
  else form.remove();
  update(page);
  document.getElementById(id)?.focus({ preventScroll: true });
}
