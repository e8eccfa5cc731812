// Python, in a worker in a sandboxed frame. A reader's code runs there, so what comes back is data and nothing more.

const SILENCE_SECONDS = 10; // a run reports many times a second, so this is a loop outside any kernel
const START_SECONDS = 180;
const STOP_SECONDS = 0.7; // that a run is given to end by itself

export class Engine {
  // "loading", "starting", "ready" or "failed". `progress` is the share of the download or of a long run, or null.
  state = "loading";
  progress = 0;
  failure = "";
  // Whether a request can be given up without starting Python again.
  canGiveUp = false;
  #parts = null;
  #frame = null;
  #port = null;
  #pending = null;
  #timer = 0;

  // `site` has the `parts` to fetch, and the texts of the `sandbox` and the `worker`.
  constructor(site, onChange) {
    this.site = site;
    this.onChange = onChange;
  }

  async start() {
    try {
      this.#parts ??= await this.#download();
      this.#become("starting", null);
      await this.#openSandbox();
      const started = await this.#send({ parts: this.#parts }, START_SECONDS);
      this.canGiveUp = started.canGiveUp;
      this.#become("ready", null);
    } catch (error) {
      this.failure = error.message;
      this.#become("failed", null);
    }
  }

  // One request at a time. It resolves to null if it was given up.
  async ask(request) {
    try {
      const answer = await this.#send({ request: JSON.stringify(request) }, SILENCE_SECONDS);
      if (answer?.failure) throw new Error(answer.failure);
      return answer;
    } finally {
      if (this.state === "ready") this.#become("ready", null);
    }
  }

  // Says that the request under way is no longer wanted. A quick one is answered all the same.
  giveUp() {
    if (this.#pending && this.state === "ready") this.#port.postMessage({ giveUp: true });
  }

  // Ends the request under way, by force if need be.
  stop() {
    const pending = this.#pending;
    this.giveUp();
    const force = () => pending && this.#pending === pending && this.#end("The run was stopped.");
    setTimeout(force, this.canGiveUp ? STOP_SECONDS * 1000 : 0);
  }

  #become(state, progress) {
    Object.assign(this, { state, progress });
    this.onChange();
  }

  async #download() {
    const parts = Object.entries(this.site.parts);
    const total = parts.reduce((sum, [, { bytes }]) => sum + bytes, 0);
    let loaded = 0;
    const count = (bytes) => {
      loaded += bytes;
      if (this.state === "loading") this.#become("loading", loaded / total);
    };
    const pairs = parts.map(async ([name, part]) => [name, await fetchPart(part, count)]);
    return Object.fromEntries(await Promise.all(pairs));
  }

  async #openSandbox() {
    const frame = Object.assign(document.createElement("iframe"), { hidden: true, title: "Python" });
    frame.sandbox = "allow-scripts";
    frame.srcdoc = this.site.sandbox;
    await new Promise((resolve) => {
      frame.onload = resolve;
      document.body.append(frame);
    });
    const { port1, port2 } = new MessageChannel();
    frame.contentWindow.postMessage(`data:text/javascript,${encodeURIComponent(this.site.worker)}`, "*", [port2]);
    port1.onmessage = ({ data }) => this.#hear(data ?? {});
    this.#frame = frame;
    this.#port = port1;
  }

  #send(message, seconds) {
    return new Promise((resolve, reject) => {
      this.#pending = { resolve, reject, seconds };
      this.#expectNews();
      this.#port.postMessage(message);
    }).then(JSON.parse);
  }

  #expectNews() {
    const { seconds } = this.#pending;
    const reason =
      this.state === "ready"
        ? `The code was stopped, since it ran for ${seconds} s outside a kernel. Look for a loop that does not end.`
        : `Python did not start in ${seconds} s. It needs a recent browser.`;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#end(reason), seconds * 1000);
  }

  #hear({ answer, progress, crash }) {
    if (!this.#pending) return;
    if (crash) {
      this.#end(`Python stopped: ${crash}`);
    } else if (answer) {
      this.#settle().resolve(answer);
    } else {
      this.#expectNews();
      this.#become(this.state, Number(progress) || 0);
    }
  }

  #settle() {
    const pending = this.#pending;
    clearTimeout(this.#timer);
    this.#pending = null;
    return pending;
  }

  // A worker ends with its frame. One that had been working is replaced.
  #end(reason) {
    this.#port.close();
    this.#frame.remove();
    this.#settle().reject(new Error(reason));
    if (this.state === "ready") this.start();
  }
}

async function fetchPart({ url, bytes }, count) {
  const response = await fetch(url).catch(() => {
    throw new Error(whyNotFetched());
  });
  if (!response.ok) throw new Error(`The server answered ${response.status} for ${url}. Was the whole site uploaded?`);
  const counting = new TransformStream({
    transform(chunk, stream) {
      count(chunk.length);
      stream.enqueue(chunk);
    },
  });
  const part = await new Response(response.body.pipeThrough(counting)).arrayBuffer();
  if (part.byteLength !== bytes) throw new Error(`The server has changed ${url}, or sent only some of it.`);
  return part;
}

function whyNotFetched() {
  if (location.protocol === "file:")
    return "It was opened as a file. Serve its folder, as `python -m http.server` does.";
  if (window.origin === "null") return "Its frame's `sandbox` needs `allow-same-origin` too.";
  return "Its files could not be fetched. Check the connection, and reload it.";
}
