// For a page that holds live pages from another host in frames: gives each frame the height that its page asks for.

addEventListener("message", ({ source, data }) => {
  const frame = [...document.querySelectorAll("iframe")].find(({ contentWindow }) => contentWindow === source);
  if (frame && Number.isFinite(data?.threadvizHeight)) {
    Object.assign(frame.style, { boxSizing: "content-box", height: `${data.threadvizHeight}px` });
  }
});
