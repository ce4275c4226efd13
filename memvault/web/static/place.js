// Keeps the reader's place in the browser's history: the scroll position, the chosen item and what is unfolded.
// Pages are never cached and search changes them in place, so no browser can do that by itself.

const all = (selector) => [...document.querySelectorAll(`#main ${selector}`)];
const placesOf = (selector, test) => all(selector).flatMap((each, place) => (test(each) ? [place] : []));
const keyOf = (item) => item.id || item.dataset.item || item.getAttribute("href");
const address = () => location.pathname + location.search;
const LONGEST_QUOTATION = 500; // characters
const SETTLED = 150; // ms. Browsers limit how often history may be written.

let shown = address();
let timer;

function remember(item = document.activeElement.closest("[data-item]")) {
  clearTimeout(timer);
  if (address() !== shown) return; // Back has led to another page, which is loading
  const place = {
    scroll: scrollY,
    chosen: item && keyOf(item),
    top: item?.getBoundingClientRect().top,
    open: placesOf("details", (each) => each.open),
    whole: placesOf(".long", (each) => !each.matches(".clamped")),
  };
  history.replaceState({ place }, "");
}

function rememberSoon() {
  clearTimeout(timer);
  timer = setTimeout(remember, SETTLED);
}

function restore({ scroll, chosen, top, open, whole }) {
  all("details").forEach((each, place) => (each.open = open.includes(place)));
  all(".long").forEach((each, place) => whole.includes(place) && each.matches(".clamped") && each.nextElementSibling.click());
  scrollTo(0, scroll);
  const item = chosen && all("[data-item]").find((each) => keyOf(each) === chosen);
  if (!item) return;
  item.focus({ preventScroll: true });
  const moved = item.getBoundingClientRect().top - top; // the list may have grown
  if (top >= 0 && top < innerHeight && Math.abs(moved) > 2) scrollBy(0, moved);
}

// Search asks for another address before it changes the page. With `isNew`, Back leads to the page as it is now.
addEventListener("move", ({ detail: { next, isNew } }) => {
  if (isNew) remember();
  history[isNew ? "pushState" : "replaceState"](null, "", next);
  shown = address();
  rememberSoon();
});

// The query's first word within what the hit quoted, or else the start of that, or else its first word anywhere.
function wordsIn(block) {
  const [start, marks] = [block.querySelector(".quoted"), [...block.querySelectorAll("mark")]];
  const isQuoted = (mark) => {
    const between = new Range();
    between.setStartBefore(start);
    between.setEndAfter(mark);
    return !between.collapsed && `${between}`.length < LONGEST_QUOTATION;
  };
  return start ? (marks.find(isQuoted) ?? start) : marks[0];
}

// A reply can be many screens long, so go on from its start to the words that were found.
function showMatch() {
  for (const words of all(".found").map(wordsIn)) {
    const code = words?.closest("pre"); // long output scrolls by itself
    code?.scrollBy(0, words.getBoundingClientRect().top - code.getBoundingClientRect().top - 60);
  }
  const [words] = all(".best").map(wordsIn);
  if (words?.getBoundingClientRect().bottom > innerHeight * 0.6) {
    scrollBy(0, words.getBoundingClientRect().top - innerHeight / 3);
  }
}

history.scrollRestoration = "manual";
const left = history.state?.place;
if (left) restore(left);
// A browser may jump to the address's turn as late as this.
addEventListener("load", () => requestAnimationFrame(() => (left ? restore(left) : showMatch())));

for (const type of ["scroll", "focusin", "toggle"]) addEventListener(type, rememberSoon, { capture: true, passive: true });
addEventListener("click", ({ target }) => remember(target.closest("[data-item]") ?? undefined), true);
addEventListener("submit", () => remember(), true);

addEventListener("popstate", ({ state }) => {
  clearTimeout(timer);
  if (address() !== shown) location.reload();
  else if (state?.place) restore(state.place); // back from a jump to a turn
});

// A browser that kept the page also kept the choice that led away from it.
addEventListener("pageshow", ({ persisted }) => persisted && all("[data-live]").forEach((form) => form.reset()));
