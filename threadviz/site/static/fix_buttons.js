// The buttons beside the verdict. They offer a patch or a launch that was run and came out clean, and undo a patch.

import { plainNodes } from "./markup.js";

const TYPED_SINCE = "The editor has text that has not run. Run that first.";

export class FixButtons {
  // `actions` has `search`, `launch`, `undo`, and `patch`, which returns whether it could be applied.
  constructor(root, actions) {
    this.root = root;
    this.#find(".ask").onclick = actions.search;
    this.#find(".smaller").onclick = () => actions.launch(this.smaller);
    this.#find(".undo").onclick = actions.undo;
    this.#find(".offer").onclick = () => {
      if (this.found.launch) actions.launch(this.found.launch);
      else this.#showPatch(this.#find(".patch").hidden);
    };
    this.#find(".patch .close").onclick = () => this.#showPatch(false);
    this.#find(".patch .apply").onclick = () => {
      if (!actions.patch(this.found.patch.text)) this.#find(".patch .note").textContent = TYPED_SINCE;
    };
  }

  // `found` is the worker's answer, if it has been asked. `smaller` is a launch in place of one that is too large.
  show({ found, smaller, isSearching, canSearch, canUndo }) {
    if (found !== this.found) this.#showPatch(false);
    Object.assign(this, { found, smaller });
    this.#find(".smaller").hidden = !smaller;
    this.#find(".offer").hidden = !found?.label;
    this.#find(".offer .label").textContent = found?.label ?? "";
    this.#find(".ask").hidden = !canSearch || isSearching || Boolean(found);
    this.#find(".undo").hidden = !canUndo;
    this.#find(".no-fix").textContent = isSearching ? "Looking for a fix\u2026" : (found?.remark ?? "");
  }

  #find(selector) {
    return this.root.querySelector(selector);
  }

  #showPatch(isOpen) {
    this.#find(".patch").hidden = !isOpen;
    if (!isOpen) return;
    this.#find(".patch .card").replaceChildren(...plainNodes(this.found.patch.html));
    this.#find(".patch .note").textContent = "";
    this.#find(".patch").scrollIntoView({ block: "nearest" });
  }
}
