// The guessed arguments of a pasted kernel, each of which can be changed.

import { fillMenu } from "../../export/static/controls.js";
import { element } from "../../export/static/text.js";

export class GuessTable {
  // `onChange` is given a setting's name and its new fields, and `onKernel` the name of another kernel of the text.
  constructor(root, { onChange, onKernel }) {
    Object.assign(this, { root, onChange, onKernel });
  }

  // `controls` is the worker's account of what can be changed, and `guess` holds the values.
  show(controls, guess) {
    this.root.hidden = !(controls?.rows.length || controls?.kernels.length > 1);
    if (this.root.hidden) return;
    const settings = guess.proposal?.settings ?? {};
    const gist = controls.rows.map(({ name }) => `${name}: ${settings[name].formula}`);
    this.root.querySelector(".gist").textContent = gist.join("; ");
    const isInUse = this.root.querySelector(".settings").contains(document.activeElement);
    if (isInUse && guess.name === this.kernel) return; // new controls would lose the focus
    this.kernel = guess.name;
    const rows = controls.rows.map((row) => this.#row(row, settings[row.name]));
    if (controls.kernels.length > 1) {
      const menu = guessMenu("Kernel", controls.kernels, guess.name, this.onKernel);
      rows.unshift(element("div", "row", element("span", "", "kernel"), menu));
    }
    this.root.querySelector(".settings").replaceChildren(...rows);
  }

  #row({ name, meaning, dtype, fill }, setting) {
    const formula = Object.assign(element("input", ""), { value: setting.formula, ariaLabel: `${meaning} of ${name}` });
    formula.onchange = () => this.onChange(name, { formula: formula.value });
    const title = element("span", "", element("code", "", name), " ", element("span", "muted", meaning));
    const menu = (label, field, choices) =>
      choices.length
        ? guessMenu(`${label} of ${name}`, choices, setting[field], (value) => this.onChange(name, { [field]: value }))
        : "";
    return element(
      "div",
      "row",
      title,
      element("label", "", formula),
      menu("type", "dtype", dtype),
      menu("contents", "fill", fill),
    );
  }
}

function guessMenu(label, choices, chosen, choose) {
  const menu = Object.assign(element("select", ""), { ariaLabel: label, onchange: () => choose(menu.value) });
  fillMenu(
    menu,
    choices.map((choice) => [choice, choice]),
    chosen,
  );
  return menu;
}
