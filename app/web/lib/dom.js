// Builds elements. A string child always becomes a text node, never markup.

/** `h("a.button", {href, onclick}, ...children)`. Null and false are left out everywhere. */
export const h = (selector, ...rest) => build("http://www.w3.org/1999/xhtml", selector, rest);

export const svg = (selector, ...rest) => build("http://www.w3.org/2000/svg", selector, rest);

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(isPresent));
}

function build(namespace, selector, children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElementNS(namespace, tag);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice("on".length), value);
    else if (isPresent(value)) element.setAttribute(name, value === true ? "" : value);
  }
  element.classList.add(...classes);
  fill(element, children);
  return element;
}

const isPresent = (value) => value != null && value !== false;
