// Runs before an exported page. A canvas lists its texts and rings, and does not draw them: a browser smooths them in
// its own way, and with them gone the pixels can be compared exactly.

const penPrototype = CanvasRenderingContext2D.prototype;
const putImageData = penPrototype.putImageData;

penPrototype.putImageData = function (...parameters) {
  this.canvas.written = { texts: [], rings: [] };
  putImageData.apply(this, parameters);
};

penPrototype.fillText = function (text, x, baseline) {
  const size = Number.parseFloat(this.font);
  this.canvas.written.texts.push({ text, x, baseline, size, align: this.textAlign, color: this.fillStyle });
};

penPrototype.arc = function (x, y) {
  this.canvas.written.rings.push({ x, y });
};

// A ring's colour is that of its last stroke.
penPrototype.stroke = function () {
  this.canvas.written.rings.at(-1).color = this.strokeStyle;
};
