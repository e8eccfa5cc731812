// Starts Python, and hands it the page's requests. It has no network: the page sends it all that it needs.

const PACKAGES = "/packages";
const COURSE = "/course";
const NOWHERE = "https://runtime.invalid/"; // where Pyodide believes that its files are
const CAN_SUSPEND = "Suspending" in WebAssembly; // so that Python can stop to listen

let isGivenUp = false;

async function unpacked(bytes) {
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).arrayBuffer();
}

function imported(bytes) {
  return import(URL.createObjectURL(new Blob([bytes], { type: "text/javascript" })));
}

async function startPython(packedParts) {
  const pairs = Object.entries(packedParts).map(async ([name, bytes]) => [name, await unpacked(bytes)]);
  const parts = Object.fromEntries(await Promise.all(pairs));
  const files = { "pyodide.asm.wasm": parts.wasm, "python_stdlib.zip": parts.stdlib };
  self.fetch = async (url) =>
    new Response(files[String(url).replace(NOWHERE, "")], { headers: { "Content-Type": "application/wasm" } });
  const { loadPyodide } = await imported(parts.loader);
  const python = await loadPyodide({
    indexURL: NOWHERE,
    lockFileContents: new TextDecoder().decode(parts.lock),
    createPyodideModule: (await imported(parts.glue)).default,
    env: { PYTHONPATH: PACKAGES, PYTHONDONTWRITEBYTECODE: "1" },
    fsInit: async (disk) => disk.mkdirTree(PACKAGES),
  });
  delete self.fetch;
  const { ZipFile } = python.pyimport("zipfile");
  for (const [name, folder] of Object.entries({ numpy: PACKAGES, packages: PACKAGES, course: COURSE })) {
    python.FS.writeFile("/part.zip", new Uint8Array(parts[name]));
    ZipFile("/part.zip").extractall(folder);
  }
  python.FS.unlink("/part.zip");
  python.pyimport("importlib").invalidate_caches();
  return python;
}

// Resolves when the messages that have come so far have been heard.
function afterMessages() {
  return new Promise((resolve) => setTimeout(resolve));
}

function listen(port) {
  let answer = null;

  function tell(progress) {
    port.postMessage({ progress });
    return CAN_SUSPEND && afterMessages().then(() => isGivenUp);
  }

  async function reply({ parts, request }) {
    if (parts) {
      answer = (await startPython(parts)).pyimport("threadviz.site.live.start").serve(COURSE, tell);
      return JSON.stringify({ canGiveUp: CAN_SUSPEND });
    }
    return CAN_SUSPEND ? answer.callPromising(request) : answer(request);
  }

  port.onmessage = async ({ data }) => {
    isGivenUp = Boolean(data.giveUp);
    if (isGivenUp) return;
    try {
      port.postMessage({ answer: await reply(data) });
    } catch (error) {
      port.postMessage({ crash: String(error).trim().split("\n").at(-1) });
    }
  };
}

self.onmessage = ({ ports }) => listen(ports[0]);
