// Keeps a live list still while the pointer is on it. Content keeps updating in place; the order,
// and which items there are, wait until the pointer leaves.

// A finger leaves the screen between two taps, so a touch holds the list for this long.
const TOUCH_HOLD_MS = 3000;

/** @template {{key: string}} T */
export class Steady {
  /** The item under the pointer. @type {HTMLElement | null} */
  pointed = null;
  /** Whether the list on screen differs from the true one. */
  behind = false;
  /** Whether the last `arrange` kept the old order. */
  held = false;
  /** @type {T[]} */
  #shown = [];
  #fresh = true;
  #view;
  #zone;

  /**
   * @param {HTMLElement & {signal: AbortSignal, update: () => void}} view
   * @param {string} zone the selector of the area in which a pointer holds the list
   */
  constructor(view, zone) {
    this.#view = view;
    this.#zone = zone;
  }

  /** Follow the pointer for as long as the view is on the page. */
  attach() {
    const [view, zone] = [this.#view, this.#zone];
    const options = { signal: view.signal, passive: true };
    let timer = 0;
    /** @param {HTMLElement | null} element */
    const point = (element) => {
      clearTimeout(timer);
      if (element === this.pointed) return;
      this.pointed = element;
      this.#view.update();
    };
    /** @param {PointerEvent} event */
    const follow = ({ target }) => point(/** @type {Element} */ (target).closest(zone));
    view.addEventListener("pointerover", follow, options);
    view.addEventListener("pointermove", follow, options);
    view.addEventListener(
      "pointerleave",
      ({ pointerType }) => {
        if (pointerType === "touch") timer = setTimeout(() => point(null), TOUCH_HOLD_MS);
        else point(null);
      },
      options,
    );
    document.addEventListener("visibilitychange", () => point(null), options);
  }

  /** Have the next draw show the true order, as the user asked for something that changes it. */
  reset() {
    this.#fresh = true;
  }

  /** Show the true order now. */
  release = () => {
    this.reset();
    this.#view.update();
  };

  /**
   * Give the items to show. While held, one that has gone stays as `keep(old, undefined)` makes it,
   * and new ones come last, where they push nothing.
   * @param {T[]} items
   * @param {(old: T, current: T | undefined) => T} [keep]
   */
  arrange(items, keep = (old, current) => current ?? old) {
    this.held = Boolean(this.pointed?.isConnected) && !this.#fresh;
    this.#fresh = false;
    if (this.held) {
      const current = new Map(items.map((item) => [item.key, item]));
      const kept = this.#shown.map((old) => keep(old, current.get(old.key)));
      for (const { key } of kept) current.delete(key);
      this.#shown = [...kept, ...current.values()];
    } else {
      this.#shown = items;
    }
    this.behind = this.#shown.some(({ key }, index) => key !== items[index]?.key);
    return this.#shown;
  }

  /**
   * CSS variables by `data-id`, for a held list: the items above the pointer keep their `height`,
   * and the one under it has a `floor`, so that it can only grow downwards.
   */
  locks() {
    /** @type {Map<string | undefined, {height?: string, floor?: string}>} */
    const locks = new Map();
    /** @type {Element | null} */
    let item = this.held ? this.pointed : null;
    for (; item instanceof HTMLElement; item = item.previousElementSibling) {
      const size = `${item.getBoundingClientRect().height}px`;
      locks.set(item.dataset.id, item === this.pointed ? { floor: size } : { height: size });
    }
    return locks;
  }
}
