// A live page: its heading, which chooses what the explorer shows, its address, and its size in a frame.

import { fillSwitch, followTheme, pressSwitch } from "../../export/static/controls.js";
import { inflated } from "../../export/static/planes.js";
import { element, prose } from "../../export/static/text.js";
import { Explorer } from "./explorer.js";
import { choiceInAddress, linkTo } from "./links.js";

const ADDRESS_REST = 400; // milliseconds; a browser allows only so many changes of the address in a second
const DAMAGED_LINK = {
  tone: "warning",
  message: "The link is damaged, or is for another version of this page, so it was ignored.",
  hint: "Was all of it copied?",
};

// What site/writing.py has packed into a page.
function dataOf(page) {
  return inflated(page.querySelector("data").value).json();
}

class LivePage {
  #about = null;
  #hintsGiven = 0;
  #addressTimer = 0;

  constructor(root, site) {
    this.root = root;
    this.site = site;
    this.explorer = new Explorer(root, site, () => this.#followChoice());
    this.#fillPicker();
    fillSwitch(this.#find(".languages"), ["Python", "CUDA C"], (at) => this.explorer.switchTo({ twin: at === 1 }));
    this.#find(".share").onclick = () => this.#share();
    this.#find(".hint-button").onclick = () => this.#showHints(this.#hintsGiven + 1);
    addEventListener("hashchange", () => this.#openAddress());
    addEventListener("keydown", ({ key }) => key === "Escape" && this.explorer.selection.select(null));
    this.page = site;
    this.#openAddress();
    this.explorer.engine.start();
  }

  #find(selector) {
    return this.root.querySelector(selector);
  }

  #aboutOf(page) {
    return this.site.entries.find(({ slug }) => slug === page.slug);
  }

  #fillPicker() {
    const { entries } = this.site;
    const picker = this.#find(".picker");
    for (const [label, isExercise] of [
      ["Examples", false],
      ["Exercises", true],
    ]) {
      const options = entries
        .filter(({ hints }) => Boolean(hints) === isExercise)
        .map(({ name, slug }) => new Option(name.replaceAll("`", ""), slug));
      if (options.length) picker.append(Object.assign(element("optgroup", "", ...options), { label }));
    }
    picker.hidden = entries.length === 1;
    this.#find(".name").hidden = !picker.hidden;
    picker.onchange = () => this.#pick(picker.value);
  }

  // Another page's data is opened in this one, so that Python need not start again.
  async #pick(slug) {
    const address = `${encodeURIComponent(slug)}.html`;
    try {
      const html = await (await fetch(address)).text();
      const page = await dataOf(new DOMParser().parseFromString(html, "text/html"));
      if (this.#find(".picker").value === slug) this.#open(page, null);
    } catch {
      location.href = address + location.search; // which works from a file too, or shows what is wrong
    }
  }

  #openAddress() {
    let linked = null;
    let isDamaged = false;
    try {
      linked = choiceInAddress(this.#aboutOf(this.page));
    } catch {
      isDamaged = true;
    }
    this.#open(this.page, linked);
    if (isDamaged) this.explorer.remark(DAMAGED_LINK);
  }

  #open(page, linked) {
    const about = this.#aboutOf(page);
    const { name, variants, hasTwin, hints } = about;
    this.page = page;
    this.#about = about;
    document.title = name.replaceAll("`", "");
    this.#find(".name").replaceChildren(...prose(name));
    this.#find(".picker").value = page.slug;
    const labels = variants.length ? [variants.includes("fixed") ? "faulty" : "original", ...variants] : [];
    fillSwitch(this.#find(".variants"), labels, (at) => this.explorer.switchTo({ variant: variants[at - 1] ?? null }));
    this.#find(".languages").hidden = !hasTwin;
    this.#showHints(0);
    this.explorer.open(page, { isExercise: Boolean(hints), linked });
  }

  #showHints(count) {
    const hints = this.#about.hints ?? [];
    const given = hints.slice(0, count).map((hint, at) => `Hint ${at + 1} of ${hints.length}: ${hint}`);
    this.#hintsGiven = count;
    this.#find(".hints").replaceChildren(...given.map((hint) => element("div", "", ...prose(hint))));
    this.#find(".hint-button").hidden = count >= hints.length;
  }

  // The address keeps up with the choice, so that a reload loses nothing that has run.
  #followChoice() {
    const { variant, twin } = this.explorer.choice;
    pressSwitch(this.#find(".variants"), this.#about.variants.indexOf(variant) + 1);
    pressSwitch(this.#find(".languages"), Number(twin));
    this.#find(".link").hidden = true;
    clearTimeout(this.#addressTimer);
    this.#addressTimer = setTimeout(() => {
      const link = linkTo(this.explorer.choice);
      const isNews = link.includes("#") || location.hash || this.page !== this.site;
      if (isNews && location.protocol !== "file:" && window.origin !== "null") history.replaceState(null, "", link);
    }, ADDRESS_REST);
  }

  #share() {
    const box = this.#find(".link input");
    this.#find(".link").hidden = false;
    box.value = linkTo(this.explorer.choice);
    box.select();
    const isCopied = document.execCommand("copy"); // navigator.clipboard is missing in frames, and without https
    const lack = this.explorer.hasTextToRun ? " It lacks what you have typed since the last run." : "";
    this.#find(".link span").textContent = `${isCopied ? "Copied." : "Press Ctrl+C to copy it."}${lack}`;
  }
}

// A frame of the same site is resized from within. Any other is told the height, for embed.js to set.
function fitFrame() {
  document.documentElement.classList.add("framed");
  new ResizeObserver(() => {
    const height = Math.ceil(document.documentElement.getBoundingClientRect().height);
    const frame = window.frameElement;
    if (frame) Object.assign(frame.style, { boxSizing: "content-box", height: `${height}px` });
    else parent.postMessage({ threadvizHeight: height }, "*");
  }).observe(document.documentElement);
}

async function startPage() {
  followTheme();
  if (window.parent !== window) fitFrame();
  const site = await dataOf(document);
  const root = document.querySelector("main");
  document.querySelector(".without-script").remove();
  root.hidden = false;
  return new LivePage(root, site);
}

startPage();
