// Light or dark. The page follows the system until the user switches.

import { preferences } from "../core/stored";

function applyTheme() {
  const theme = preferences.get("theme");
  if (theme) document.documentElement.dataset.theme = theme;
  else delete document.documentElement.dataset.theme;
}

/** Switching back to the system's theme also means following it again. */
export function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const next = (document.documentElement.dataset.theme ?? system) === "dark" ? "light" : "dark";
  preferences.set("theme", next === system ? null : next);
  applyTheme();
}

addEventListener("storage", applyTheme);
