// A menu of formats. Python makes the file, and the browser downloads it.

const KINDS = {
  png: "Picture (PNG)",
  svg: "Picture (SVG)",
  "slide-png": "Slide, 16:9 (PNG)",
  "slide-svg": "Slide, 16:9 (SVG)",
  html: "Web page of this launch",
  sliders: "Web page with sliders",
  json: "Data (JSON)",
};

const READY = "Save\u2026";
const BUSY = "Saving\u2026";
const DOWNLOAD_TIME = 60_000; // milliseconds for which the browser may still read the file

function download(name, buffers) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob(buffers));
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), DOWNLOAD_TIME);
}

function render({ model, el }) {
  const view = Math.random().toString(36); // every view of the widget gets the answer, and only this one asked
  const heading = new Option(READY, "");
  heading.hidden = true;
  const menu = document.createElement("select");
  menu.append(heading, ...Object.entries(KINDS).map(([kind, label]) => new Option(label, kind)));
  menu.setAttribute("aria-label", "Save as");
  const problem = document.createElement("span");
  problem.setAttribute("role", "alert");
  el.classList.add("tv-save-menu");
  el.append(problem, menu);

  function ask() {
    model.send({ kind: menu.value, view });
    menu.value = "";
    heading.text = BUSY;
    problem.textContent = "";
  }

  function onAnswer(answer, buffers) {
    if (answer.forget) problem.textContent = "";
    if (answer.view !== view) return;
    heading.text = READY;
    problem.textContent = answer.error ?? answer.notice;
    problem.classList.toggle("tv-failed", Boolean(answer.error));
    if (!answer.error) download(answer.name, buffers);
  }

  menu.onchange = ask;
  const dismiss = () => problem.replaceChildren(); // it lies over the map
  model.on("msg:custom", onAnswer);
  document.addEventListener("pointerdown", dismiss);
  return () => {
    model.off("msg:custom", onAnswer);
    document.removeEventListener("pointerdown", dismiss);
  };
}

export default { render };
