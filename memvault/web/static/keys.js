// The keyboard. frame.html lists the keys for the user.

const box = document.querySelector("#query");
let prefixed = -Infinity;

function move(step) {
  const items = [...document.querySelectorAll("[data-item]")];
  const at = items.indexOf(document.activeElement.closest("[data-item]"));
  const next = at < 0 ? items.find((item) => item.getBoundingClientRect().bottom > 80) : items[at + step];
  if (at === 0 && step < 0 && document.querySelector("#results")) return box.focus({ preventScroll: true });
  next?.focus({ preventScroll: true });
  next?.scrollIntoView({ block: next.matches(".turn") ? "start" : "nearest" });
}

function find() {
  box.focus({ preventScroll: true });
  box.select();
}

function actionFor({ key, target, ctrlKey, metaKey, altKey, isComposing, timeStamp }) {
  const editor = target.closest("[data-guarded]");
  if (ctrlKey || metaKey) return key === "k" ? find : key === "Enter" && editor && (() => editor.requestSubmit());
  if (altKey || isComposing) return null;
  if (target === box || target.matches(".hit")) {
    if (key === "ArrowDown") return () => move(1);
    if (key === "ArrowUp" && target !== box) return () => move(-1);
    if (key === "Escape") return target === box ? () => box.blur() : find;
  }
  if (target.matches("input, textarea, select")) return null;
  if (timeStamp - prefixed < 1500) {
    prefixed = -Infinity;
    return () => [...document.querySelectorAll("[data-key]")].find((link) => link.dataset.key === key)?.click();
  }
  return {
    "/": find,
    "?": () => document.querySelector("#keys").togglePopover(),
    g: () => (prefixed = timeStamp),
    j: () => move(1),
    k: () => move(-1),
    e: () => document.querySelector("[data-edit]")?.click(),
  }[key];
}

addEventListener("keydown", (event) => {
  const action = actionFor(event);
  if (!action) return;
  event.preventDefault();
  action();
});
