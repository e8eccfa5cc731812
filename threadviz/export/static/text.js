// Fills in phrases and builds elements. Strings only ever become text nodes, so a user's text cannot become markup.

// A phrase from Python, with each `{field}` filled in.
export function say(phrase, fields) {
  return phrase.replace(/\{(\w+)\}/g, (_, name) => fields[name]);
}

export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

// The nodes of a text in which code is in backticks.
export function prose(text) {
  return text.split(/`([^`]*)`/).map((piece, at) => (at % 2 ? element("code", "", piece) : piece));
}

export function button(label, action) {
  const made = element("button", "", label);
  made.type = "button";
  made.onclick = action;
  return made;
}
