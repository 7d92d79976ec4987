// Views describe their DOM with h(), and patch() makes the page match while keeping its nodes.
// Keeping nodes is what keeps focus, selection, scroll and half-typed text across updates.
// Strings always become text. The one way in for markup is `html`, for what the server rendered.

/**
 * Attributes, and beyond them: `key` (identity among siblings), `on<event>`, `vars` (CSS custom
 * properties, as the CSP forbids style attributes), `props` (element properties) and `html`.
 * @typedef {Record<string, any>} Attributes
 * @typedef {{tag: string, attributes: Attributes, children: Child[]}} Description
 * @typedef {Description | string} Child
 * @typedef {Child | number | boolean | null | undefined | Content[]} Content
 */

const SVG_TAGS = new Set(["svg", "path", "circle", "rect"]);
// Set only when the description changes, so that what the user typed or ticked stays.
const LIVE_PROPERTIES = new Set(["value", "checked", "selected"]);

/** @type {WeakMap<Node, Description>} */
const described = new WeakMap();

/**
 * Describe an element: `h("a.button", {href}, "Open")`.
 * @param {string} selector
 * @param {Attributes | Content} [first]
 * @param {Content[]} content
 * @returns {Description}
 */
export function h(selector, first, ...content) {
  const [tag, ...classes] = selector.split(".");
  /** @type {Attributes} */
  let attributes = {};
  if (first && typeof first === "object" && !Array.isArray(first) && !("tag" in first)) {
    attributes = { ...first };
  } else {
    content.unshift(/** @type {Content} */ (first));
  }
  attributes.class = [...classes, attributes.class].filter(Boolean).join(" ") || null;
  return { tag, attributes, children: flatten(content) };
}

/** @param {Content} content @param {Child[]} into */
function flatten(content, into = []) {
  if (Array.isArray(content)) for (const item of content) flatten(item, into);
  else if (typeof content === "number") into.push(String(content));
  else if (content && content !== true) into.push(content);
  return into;
}

/** Make `parent`'s children match `content`. @param {Element} parent @param {Content} content */
export function patch(parent, content) {
  const focused = document.activeElement;
  patchChildren(parent, flatten(content));
  if (focused instanceof HTMLElement && document.activeElement !== focused) {
    // A card that changes column is a new node; `data-id` names it across the move.
    const { id } = focused.dataset;
    const heir = focused.isConnected
      ? focused
      : id && parent.querySelector(`[data-id="${CSS.escape(id)}"]`);
    if (heir instanceof HTMLElement && document.activeElement === document.body) {
      heir.focus({ preventScroll: true });
    }
  }
}

/** @param {Description | undefined} description */
function identity(description) {
  if (!description) return "#text";
  const { key, class: classes } = description.attributes;
  return `${description.tag} ${key ?? "." + (classes?.split(" ", 1)[0] ?? "")}`;
}

/** @param {Element} parent @param {Child[]} children */
function patchChildren(parent, children) {
  /** @type {Map<string, ChildNode[]>} */
  const spare = new Map();
  for (const node of parent.childNodes) {
    const name = identity(described.get(node));
    const alike = spare.get(name);
    if (alike) alike.push(node);
    else spare.set(name, [node]);
  }
  const nodes = children.map((child) => {
    const old = spare.get(identity(typeof child === "string" ? undefined : child))?.shift();
    if (typeof child !== "string") return update(/** @type {HTMLElement} */ (old), child);
    if (old && old.nodeValue !== child) old.nodeValue = child;
    return old ?? new Text(child);
  });
  for (const left of spare.values()) for (const node of left) node.remove();

  // Moving a node blurs it, so the focused one stays and the others move around it.
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next || node.contains(document.activeElement)) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/** @param {HTMLElement | SVGElement | undefined} element @param {Description} description */
function update(element, description) {
  const { tag, attributes, children } = description;
  element ??= SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  const before = described.get(element);
  if (before === description) return element;
  described.set(element, description);
  const old = before?.attributes ?? {};
  if (!(element instanceof View) && attributes.html === undefined) patchChildren(element, children);
  for (const name in { ...old, ...attributes }) {
    if (name !== "key" && old[name] !== attributes[name]) {
      assign(element, name, attributes[name], old[name]);
    }
  }
  return element;
}

/** @param {HTMLElement | SVGElement} element @param {string} name @param {any} value @param {any} old */
function assign(element, name, value, old) {
  if (name.startsWith("on")) {
    element.removeEventListener(name.slice(2), old);
    element.addEventListener(name.slice(2), value);
  } else if (name === "vars") {
    for (const key in { ...old, ...value }) {
      if (old?.[key] !== value?.[key]) element.style.setProperty(`--${key}`, value?.[key] ?? null);
    }
  } else if (name === "props") {
    const changed = Object.keys(value).some((key) => old?.[key] !== value[key]);
    Object.assign(element, value);
    if (changed && element instanceof View) element.draw();
  } else if (name === "html") {
    element.innerHTML = value;
  } else if (LIVE_PROPERTIES.has(name)) {
    if (Reflect.get(element, name) !== value || element instanceof HTMLOptionElement) {
      Reflect.set(element, name, value ?? "");
    }
  } else if (value == null || (value === false && !name.startsWith("aria-"))) {
    element.removeAttribute(name);
  } else {
    element.setAttribute(name, value === true && !name.startsWith("aria-") ? "" : value);
  }
}

/** A custom element that draws itself from `render()`. */
export class View extends HTMLElement {
  #life = new AbortController();
  #started = false;
  #due = false;

  /** Aborted when the element leaves the page: pass it to listeners and requests. */
  get signal() {
    return this.#life.signal;
  }

  connectedCallback() {
    if (this.#started) return;
    this.#started = true;
    this.#life = new AbortController();
    this.start();
    this.draw();
  }

  disconnectedCallback() {
    queueMicrotask(() => {
      if (this.isConnected) return; // only moved
      this.#started = false;
      this.#life.abort();
    });
  }

  /** Draw soon, once for any number of calls. */
  update = () => {
    if (this.#due) return;
    this.#due = true;
    queueMicrotask(() => {
      this.#due = false;
      this.draw();
    });
  };

  draw() {
    if (this.#started) patch(this, this.render());
  }

  /** Subscribe and fetch. */
  start() {}

  /** @returns {Content} */
  render() {
    return null;
  }

  /** @param {string} selector @returns {HTMLElement | null} */
  find(selector) {
    return this.querySelector(selector);
  }

  /** @param {string} selector @returns {HTMLElement[]} */
  findAll(selector) {
    return [.../** @type {NodeListOf<HTMLElement>} */ (this.querySelectorAll(selector))];
  }

  /** Run `action` on a timer while the element is on a visible page. @param {number} ms @param {() => void} action */
  every(ms, action) {
    const tick = () => document.hidden || action();
    const timer = setInterval(tick, ms);
    document.addEventListener("visibilitychange", tick, { signal: this.signal });
    this.signal.addEventListener("abort", () => clearInterval(timer));
  }
}
