// Keeps a live list still while the pointer is on it. Content keeps updating in place; the order,
// and which items there are, wait until the pointer leaves or comes to rest.

import { signal } from "@preact/signals";
import { useMemo } from "preact/hooks";

// A finger leaves the screen between two taps, so a touch holds the list for this long.
const TOUCH_HOLD_MS = 3000;
// A pointer that has not moved for this long is aiming at nothing.
const REST_MS = 5000;
// On a request it may be waiting while the user reads.
const REST_ON_REQUEST_MS = 30_000;

/** `zone` selects the items on which a pointer holds the list. Spread `handlers` on an element around them. */
export function useSteady<T extends { key: string }>(zone: string) {
  return useMemo(() => new Steady<T>(zone), [zone]);
}

export class Steady<T extends { key: string }> {
  /** Whether the list on screen differs from the true one. */
  behind = false;
  /** Whether the last `arrange` kept the old order. */
  held = false;
  /** The item under the pointer. */
  #pointed = signal<HTMLElement | null>(null);
  #shown: T[] = [];
  #fresh = true;
  #releases = signal(0);
  #zone;
  #timer = 0;
  #place = "";

  constructor(zone: string) {
    this.#zone = zone;
  }

  #letGoAfter(ms: number) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => (this.#pointed.value = null), ms);
  }

  #restOn(element: Element) {
    this.#letGoAfter(element.closest(".question") ? REST_ON_REQUEST_MS : REST_MS);
  }

  #follow = ({ target, clientX, clientY }: PointerEvent) => {
    const element = target as Element;
    const place = `${clientX} ${clientY}`;
    // The browser also tells when the page has changed under a pointer that stands still.
    if (place !== this.#place) this.#restOn(element);
    else if (!this.#pointed.value) return;
    this.#place = place;
    this.#pointed.value = element.closest(this.#zone);
  };

  readonly handlers = {
    onPointerOver: this.#follow,
    onPointerMove: this.#follow,
    // Whoever scrolls a request is still reading it.
    onWheel: ({ target }: WheelEvent) => this.#restOn(target as Element),
    onPointerLeave: ({ pointerType }: PointerEvent) => {
      this.#place = "";
      this.#letGoAfter(pointerType === "touch" ? TOUCH_HOLD_MS : 0);
    },
  };

  /** Have the next render show the true order, as the user asked for something that changes it. */
  reset() {
    this.#fresh = true;
  }

  /** Show the true order now. */
  release = () => {
    this.reset();
    this.#releases.value = this.#releases.peek() + 1;
  };

  /**
   * Give the items to show. While held, one that has gone stays as `keep(old, undefined)` makes it,
   * and new ones come last, where they push nothing.
   */
  arrange(items: T[], keep = (old: T, current: T | undefined) => current ?? old) {
    // Reading these has the component render again when they change.
    const [pointed] = [this.#pointed.value, this.#releases.value];
    this.held = Boolean(pointed?.isConnected) && !this.#fresh;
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
   * Styles by `data-id`, for a held list: the items above the pointer keep their height, and the
   * one under it has a floor, so that it can only grow downwards.
   */
  locks() {
    const locks = new Map<string | undefined, { "--height"?: string; "--floor"?: string }>();
    const pointed = this.held ? this.#pointed.value : null;
    let item: Element | null = pointed;
    for (; item instanceof HTMLElement; item = item.previousElementSibling) {
      const size = `${item.getBoundingClientRect().height}px`;
      locks.set(item.dataset.id, item === pointed ? { "--floor": size } : { "--height": size });
    }
    return locks;
  }
}
