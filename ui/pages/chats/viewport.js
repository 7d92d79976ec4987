// Where a reader's scrolling box stands in its conversation.

// In pixels: this near the end counts as being there, and this far down a prompt is put.
const AT_END = 8;
const PROMPT_MARGIN = 12;

export class Viewport {
  /** Whether it stays at the end as the conversation grows. */
  following = true;
  /** The position and the content's height when they were last known. */
  #was = { top: 0, height: 0 };
  #reader;

  /** @param {HTMLElement} reader */
  constructor(reader) {
    this.#reader = reader;
  }

  get box() {
    return /** @type {HTMLElement} */ (this.#reader.firstElementChild);
  }

  /** The pixels between it and the end of what is held. */
  get below() {
    const { scrollTop, scrollHeight, clientHeight } = this.box;
    return scrollHeight - scrollTop - clientHeight;
  }

  /** @param {boolean} following */
  follow(following) {
    [this.following, this.#was] = [following, { top: 0, height: 0 }];
  }

  /** Follow if at the end. Content that grows or shrinks there is no scroll by the user. */
  check() {
    const { scrollTop: top, scrollHeight: height } = this.box;
    const shrunk = height < this.#was.height ? this.#was.height - height + 1 : 0; // heights are rounded
    this.following = this.below < AT_END || (this.following && top + shrunk >= this.#was.top);
    this.#was = { top, height };
  }

  toEnd() {
    this.box.scrollTop = this.box.scrollHeight;
    this.check();
  }

  /** @param {1 | -1} by */
  toPrompt(by) {
    const top = this.box.getBoundingClientRect().top + PROMPT_MARGIN;
    const offsets = [...this.box.querySelectorAll(":scope > * > .page > .prompt")].map(
      (it) => it.getBoundingClientRect().top - top,
    );
    const next = (by > 0 ? offsets : offsets.toReversed()).find((offset) => offset * by > 4);
    this.box.scrollBy(0, next ?? by * this.box.scrollHeight);
  }

  /** How far the first or the last page is from it. @param {0 | -1} which */
  distance(which) {
    const pages = [...this.box.querySelectorAll(":scope > * > .page")];
    const page = pages.at(which)?.getBoundingClientRect();
    const view = this.box.getBoundingClientRect();
    return page ? Math.max(view.top - page.bottom, page.top - view.bottom) : 0;
  }

  /** Make a change, and keep the first item in view where it is. @param {() => void} change */
  hold(change) {
    const { top } = this.box.getBoundingClientRect();
    const anchor = [...this.box.querySelectorAll(".page > *")].find(
      (item) => item.getBoundingClientRect().bottom > top,
    );
    const was = anchor?.getBoundingClientRect().top ?? 0;
    change();
    // Browsers that anchor the scroll themselves have done so by now, and this adds nothing.
    const moved = anchor?.isConnected ? anchor.getBoundingClientRect().top - was : 0;
    if (Math.abs(moved) >= 1) this.box.scrollTop += moved;
  }
}
