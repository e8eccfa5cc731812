// A menu of formats. Python makes the file, and the browser downloads it.

const KINDS = {
  png: "Picture (PNG)",
  svg: "Picture (SVG)",
  html: "Web page of this launch",
  sliders: "Web page with sliders",
  json: "Data (JSON)",
};

function render({ model, el }) {
  const view = Math.random().toString(36); // every view of the widget gets the answer, and only this one asked
  const menu = document.createElement("select"), problem = document.createElement("span");
  const heading = Object.assign(new Option("Save\u2026", ""), { hidden: true });
  menu.append(heading, ...Object.entries(KINDS).map(([kind, label]) => new Option(label, kind)));
  menu.setAttribute("aria-label", "Save as");
  problem.setAttribute("role", "alert");
  el.classList.add("tv-save-menu");
  el.append(problem, menu);

  menu.onchange = () => {
    model.send({ kind: menu.value, view });
    [menu.value, heading.text, problem.textContent] = ["", "Saving\u2026", ""];
  };
  const answered = (answer, buffers) => {
    if (answer.view !== view) return;
    [heading.text, problem.textContent] = ["Save\u2026", answer.error ?? ""];
    if (answer.error) return;
    const href = URL.createObjectURL(new Blob(buffers));
    Object.assign(document.createElement("a"), { href, download: answer.name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  };
  model.on("msg:custom", answered);
  return () => model.off("msg:custom", answered);
}

export default { render };
