// Menus, switches and the theme.

import { button } from "./text.js";

// `choices` are pairs of a key and its label.
export function fillMenu(select, choices, chosen) {
  select.replaceChildren(...choices.map(([key, label]) => new Option(label, key, false, key === chosen)));
}

export function fillSwitch(box, labels, choose) {
  box.replaceChildren(...labels.map((label, at) => button(label, () => choose(at))));
}

export function pressSwitch(box, chosen) {
  for (const [at, choice] of [...box.children].entries()) choice.setAttribute("aria-pressed", at === chosen);
}

// A page of our own is light or dark as its address says, or else as the system is.
export function followTheme() {
  const theme = new URLSearchParams(location.search).get("theme");
  document.documentElement.style.colorScheme = theme === "light" || theme === "dark" ? theme : "light dark";
}
