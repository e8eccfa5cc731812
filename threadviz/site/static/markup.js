// HTML from the worker. A reader's code may have written it, so only plain tags, classes and styles are taken over.
// The page's content policy keeps a style from fetching anything.

import { element } from "../../export/static/text.js";

const PLAIN_TAGS = new Set(["div", "span", "b", "code", "details", "summary"]);

export function plainNodes(html) {
  const template = document.createElement("template"); // in which nothing runs or loads
  template.innerHTML = html;
  return plainCopies(template.content);
}

function plainCopies(parent) {
  return [...parent.childNodes].flatMap((node) => {
    if (node.nodeType === Node.TEXT_NODE) return [node.data];
    if (!PLAIN_TAGS.has(node.localName)) return [];
    const classes = [...node.classList].filter((name) => name.startsWith("tv-"));
    const copy = element(node.localName, classes.join(" "), ...plainCopies(node));
    copy.style.cssText = node.getAttribute("style") ?? "";
    return [copy];
  });
}
