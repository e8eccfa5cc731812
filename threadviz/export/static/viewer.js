// One export: its sliders, its verdict, and the controls of its map.

const SYMBOLS = { error: "\u2715", warning: "!", note: "i", ok: "\u2713" };

function message({ tone, message: text, hint }) {
  const [first, ...quoted] = text.split("\n"), symbol = element("span", "symbol", SYMBOLS[tone]);
  symbol.setAttribute("role", "img");
  symbol.setAttribute("aria-label", tone);
  const body = element("div", "", ...prose(first), " ", element("span", "hint muted", ...prose(hint ?? "")));
  if (quoted.length) body.append(element("pre", "", quoted.join("\n")));
  return element("div", `message ${tone}`, symbol, body);
}

function fillSwitch(box, labels, action) {
  box.replaceChildren(...labels.map((label, at) => button(label, () => action(at))));
}

function press(box, chosen) {
  [...box.children].forEach((choice, at) => choice.setAttribute("aria-pressed", at === chosen));
}

class Viewer {
  constructor(root, data, planes, ownsWheel) {
    const find = (selector) => root.querySelector(selector);
    Object.assign(this, { data, planes, find, look: data.look, places: data.sliders.map(({ start }) => start), requests: 0 });
    this.map = new MapView(find(".map"), ownsWheel);
    find(".name").append(...prose(data.name ?? ""));
    data.sliders.forEach((slider, at) => this.addSlider(slider, at));
    find(".array").onchange = ({ target }) => this.setLook({ array: target.value, show: null });
    find(".color").onchange = ({ target }) => this.setLook({ color: target.value });
    fillSwitch(find(".show"), ["writes", "reads"], (at) => this.setLook({ show: at ? "reads" : "writes" }));
  }

  addSlider({ name, group, values, start }, number) {
    const slide = (at) => {
      this.places[number] = at;
      return this.showLaunch();
    };
    if (group === "variant") return fillSwitch(this.find(".variants"), values, slide);
    const input = Object.assign(element("input", ""), { type: "range", min: 0, max: values.length - 1, value: start });
    const output = element("output", "");
    output.style.minWidth = `${Math.max(...values.map((value) => value.length))}ch`;
    const tell = () => input.setAttribute("aria-valuetext", (output.textContent = values[input.value]));
    input.setAttribute("aria-label", name);
    input.oninput = () => {
      tell();
      slide(Number(input.value));
    };
    tell();
    this.find(".sliders").append(element("label", "", element("span", "", name), input, output));
  }

  showLaunch() {
    const { data, find } = this;
    const number = data.sliders.reduce((before, { values }, at) => before * values.length + this.places[at], 0);
    const run = (this.run = data.launches[number]);
    press(find(".variants"), this.places[0]);
    find(".story").replaceChildren(...prose(run.story));
    find(".backend").textContent = run.backend ? `Ran on the ${run.backend === "cuda" ? "GPU" : "CPU"}` : "";
    find(".launch-line code").textContent = run.code ?? "";
    find(".sum").textContent = run.sum ?? "This launch did not run.";
    find(".output").hidden = !run.output;
    find(".output pre").textContent = run.output ?? "";
    find(".verdict").replaceChildren(...run.sentences.map((sentence) => {
      const shown = sentence.array || sentence.line ? [button("Show", () => this.showExample(sentence))] : [];
      return element("div", "finding", message(sentence), ...shown);
    }));
    this.showSource(null);
    return this.setLook({});
  }

  showSource(chosen) {
    const source = this.find(".source");
    source.replaceChildren(...listings(this.data, this.run, chosen));
    const marked = source.querySelector(".chosen") ?? source.querySelector(".error, .warning");
    if (marked) source.scrollTop = marked.offsetTop - source.clientHeight / 2;
  }

  async showExample(sentence) {
    [...this.find(".verdict").children].forEach((row, at) => row.classList.toggle("chosen", this.run.sentences[at] === sentence));
    this.showSource(sentence);
    if (sentence.array && (await this.setLook({ array: sentence.array, show: null })) && sentence.cell) this.map.goTo(sentence.cell);
  }

  // Tells whether the map is now as asked: a later request may have overtaken this one.
  async setLook(changes) {
    const { data, find, run } = this, look = Object.assign(this.look, changes), request = ++this.requests;
    const named = (wanted) => run.arrays.find(({ name }) => name === wanted), array = named(look.array) ?? named(run.array);
    find(".view").hidden = !array;
    if (!array) {
      this.map.show(null, run.code ? "This kernel has no arrays to draw." : "Nothing ran, so there is no map.");
      return true;
    }
    look.array ??= array.name;
    const show = look.show ?? array.show, offered = (color) => color !== "value" || array.values?.type;
    const color = offered(look.color) ? look.color : "block";
    const colorings = Object.entries({ ...data.colorings, ...(show === "reads" && { count: "read count" }) });
    const arrays = run.arrays.map(({ name, block }) => [name, name + (block === null ? "" : " (shared)")]);
    const offer = (select, choices, chosen) => find(select).replaceChildren(...choices.map(([key, label]) => new Option(label, key, false, key === chosen)));
    offer(".array", arrays, array.name);
    offer(".color", colorings.filter(([key]) => offered(key)), color);
    press(find(".show"), show === "reads" ? 1 : 0);
    const cells = await Cells.load(data, this.planes, run, array, show, color), { bounds } = cells.sheet;
    if (request !== this.requests) return false;
    // Not at each move of a slider, or the page would jump.
    if (this.laidOutFor !== array.name) find(".map").classList.toggle("wide", bounds.width > Math.max(7, 3 * bounds.height));
    this.laidOutFor = array.name;
    this.map.show(cells);
    return true;
  }
}

// A shadow root keeps each export's style and names to itself.
async function mount(host) {
  const template = host.querySelector("template");
  if (host.shadowRoot || !template) return;
  const alone = host.parentElement === document.body && document.body.children.length === 1;
  if (alone && document.querySelector("head > meta[name=generator][content=threadviz]")) {
    const theme = new URLSearchParams(location.search).get("theme");
    document.documentElement.style.colorScheme = theme === "light" || theme === "dark" ? theme : "light dark";
  }
  const root = host.attachShadow({ mode: "open" }), content = template.content.cloneNode(true);
  const [packed, ...planes] = [...content.querySelectorAll("data")].map((part) => (part.remove(), part.value));
  try {
    const data = await inflated(packed).json();
    root.append(content);
    await new Viewer(root, data, planes, alone && window.top === window).showLaunch();
  } catch (error) {
    root.replaceChildren(element("slot", ""), element("p", "", `It could not be drawn: ${error.message}`));
    throw error;
  }
}
