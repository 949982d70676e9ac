// Building the page. Strings only ever become text nodes.

export const $ = (selector, root = document) => root.querySelector(selector);

export function element(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else node.setAttribute(name, value);
  }
  node.append(...children.filter(Boolean));
  return node;
}

/** The server's prose, with its `backticks` as code. */
export const prose = (text) =>
  text.split("`").map((part, index) => (index % 2 ? element("code", {}, part) : part));

export function swatch(rgb) {
  const node = element("span", { class: "swatch" });
  node.style.background = `rgb(${rgb})`;
  return node;
}

export const counted = (count, noun) =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** Fills `group` with a radio button for each [value, ...content]. */
export function radios(group, choices, chosen, onchoose) {
  const attributes = { type: "radio", name: group.ariaLabel };
  const labels = choices.map(([, ...content]) =>
    element("label", {}, element("input", attributes), ...content),
  );
  // Buttons that stay are kept, and with them the focus and a click that has begun.
  if (labels.map((label) => label.textContent).join("") !== group.textContent)
    group.replaceChildren(...labels);
  group.querySelectorAll("input").forEach((input, index) => {
    const [value] = choices[index];
    input.checked = value === chosen;
    input.onchange = () => onchoose(value);
  });
}

export function save(blob, name) {
  const href = URL.createObjectURL(blob);
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
