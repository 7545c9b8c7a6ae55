// DOM helpers. User input is inserted only as text nodes.
export const getElement = (id) => document.getElementById(id);

export function createElement(tag, attributes, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.filter((child) => child !== null));
  return node;
}

export function createButton(onClick, ...children) {
  const button = createElement("button", { type: "button" }, ...children);
  button.addEventListener("click", onClick);
  return button;
}

// Replacing or moving a node blurs it. Focus returns to that node, or to its replacement with the same id.
export function replaceKeepingFocus(parent, children) {
  if (children.length === parent.children.length && children.every((child, index) => child === parent.children[index]))
    return;
  const focused = parent.contains(document.activeElement) ? document.activeElement : null;
  parent.replaceChildren(...children);
  if (focused) (focused.isConnected ? focused : getElement(focused.id))?.focus({ preventScroll: true });
}

export function addFileListener(input, onFile) {
  input.addEventListener("change", () => {
    const [file] = input.files;
    // Otherwise choosing the same file again, after editing it, fires no event.
    input.value = "";
    if (file) onFile(file);
  });
}

export function saveBlob(blob, name) {
  const href = URL.createObjectURL(blob);
  createElement("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
