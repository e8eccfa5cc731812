// Back, play, forward and a slider. Playing waits for each step to be drawn, so that a slow kernel skips none.

const PAUSE = 800; // milliseconds on each step

function button(label, action) {
  const made = Object.assign(document.createElement("button"), { type: "button", textContent: label });
  made.className = "jupyter-button tv-button";
  made.addEventListener("click", action);
  return made;
}

function render({ model, el }) {
  let timer = null;
  let playing = false;

  function goTo(step) {
    model.set("value", Math.min(Math.max(step, 0), model.get("count") - 1));
    model.save_changes();
  }

  // A step that the user takes stops the playing.
  function byHand(step) {
    playing = false;
    goTo(step);
    update();
  }

  function togglePlaying() {
    playing = !playing;
    if (playing) goTo((model.get("value") + 1) % model.get("count"));
    update();
  }

  const back = button("Back", () => byHand(model.get("value") - 1));
  const play = button("Play", togglePlaying);
  const next = button("Next", () => byHand(model.get("value") + 1));
  const slider = Object.assign(document.createElement("input"), { type: "range", min: 0 });
  slider.setAttribute("aria-label", "Step");
  slider.dataset.lmSuppressShortcuts = "true"; // or JupyterLab would take the arrow keys
  slider.addEventListener("input", () => byHand(slider.valueAsNumber));
  const place = Object.assign(document.createElement("span"), { className: "tv-hint" });
  el.append(back, play, next, slider, place);

  function update() {
    const step = model.get("value");
    const last = model.get("count") - 1;
    const onScreen = el.offsetParent !== null;
    playing &&= step < last && onScreen;
    slider.max = last;
    slider.value = step;
    place.textContent = `step ${step} of 0\u2013${last}`;
    play.textContent = playing ? "Pause" : "Play";
    slider.disabled = last < 1;
    play.disabled = last < 1;
    // Not `disabled`, which would throw the keyboard's focus out at either end.
    back.setAttribute("aria-disabled", step <= 0);
    next.setAttribute("aria-disabled", step >= last);
    clearTimeout(timer);
    if (playing && model.get("drawn") === step) timer = setTimeout(() => goTo(step + 1), PAUSE);
  }

  for (const name of ["value", "count", "drawn"]) model.on(`change:${name}`, update);
  update();
  return () => clearTimeout(timer);
}

export default { render };
