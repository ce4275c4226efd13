// Runs before the first paint, so that a chosen theme doesn't flash.
try {
  document.documentElement.dataset.theme = localStorage.getItem("theme") ?? "";
} catch {
  // Storage is turned off: the system's theme holds.
}

addEventListener("click", (event) => {
  if (!event.target.closest("#theme")) return;
  const root = document.documentElement.dataset;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const chosen = (root.theme || system) === "dark" ? "light" : "dark";
  root.theme = chosen === system ? "" : chosen; // back to following the system
  localStorage.setItem("theme", root.theme);
});
