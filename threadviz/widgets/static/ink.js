// The texts and rings of a map, on a canvas that keeps to bqplot's picture while that is dragged or zoomed.

const FONT = "system-ui, -apple-system, 'Segoe UI', Helvetica, Arial, sans-serif";

function inkLayer(parent) {
  const canvas = parent.appendChild(document.createElement("canvas"));
  const pen = canvas.getContext("2d");
  let picture = null;
  let drawn = [0, 0];

  function draw({ width, height, texts, rings, radius, halo }) {
    const ratio = window.devicePixelRatio;
    const size = [Math.round(width * ratio), Math.round(height * ratio)];
    if (canvas.width !== size[0] || canvas.height !== size[1]) [canvas.width, canvas.height] = size;
    Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
    drawn = [width, height];
    align();
    pen.setTransform(ratio, 0, 0, ratio, 0, 0);
    pen.clearRect(0, 0, width, height);
    for (const [points, align, items] of texts) {
      pen.font = `${points}px ${FONT}`;
      pen.textAlign = align === "middle" ? "center" : "right";
      for (const [x, y, text, color] of items) {
        pen.fillStyle = color;
        pen.fillText(text, x, y + 0.35 * points);
      }
    }
    for (const isHalo of [true, false]) {
      for (const [x, y, color] of rings) {
        Object.assign(pen, { lineWidth: isHalo ? 6 : 3, strokeStyle: isHalo ? halo : color });
        pen.beginPath();
        pen.arc(x, y, radius, 0, 2 * Math.PI);
        pen.stroke();
      }
    }
  }

  // bqplot places a picture of 1 by 1 with a transform, which at rest stretches it over the map's width.
  function align() {
    const steps = [...(picture?.transform.baseVal ?? [])];
    const { a, d, e, f } = steps.reduce((all, { matrix }) => all.multiply(matrix), new DOMMatrix());
    const still = a <= 1 || Math.abs(e) + Math.abs(f) + Math.abs(a - drawn[0]) + Math.abs(d - drawn[1]) < 1.5;
    canvas.style.transform = still ? "" : `translate(${e}px, ${f}px) scale(${a / drawn[0]}, ${d / drawn[1]})`;
  }

  function follow(plot, signal) {
    const observer = new MutationObserver(() => {
      picture = plot.querySelector("image");
      align();
    });
    observer.observe(plot, { subtree: true, attributeFilter: ["transform"] });
    signal.addEventListener("abort", () => observer.disconnect());
  }

  return { draw, follow };
}

