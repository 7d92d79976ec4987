// Where a reader's scrolling box stands in its conversation.

import { signal } from "@preact/signals";
import { createRef } from "preact";

// In pixels: this near the end counts as being there, and this far down a prompt is put.
const AT_END = 8;
const PROMPT_MARGIN = 12;

export class Viewport {
  readonly ref = createRef<HTMLDivElement>();
  /** Whether it stays at the end as the conversation grows. */
  readonly following = signal(true);
  /** The position and the content's height when they were last known. */
  #was = { top: 0, height: 0 };

  /** The scrolling element. Use it only while the reader is on the page. */
  get box() {
    return this.ref.current!;
  }

  /** The pixels between it and the end of what is held. */
  get below() {
    const { scrollTop, scrollHeight, clientHeight } = this.box;
    return scrollHeight - scrollTop - clientHeight;
  }

  follow(following: boolean) {
    this.following.value = following;
    this.#was = { top: 0, height: 0 };
  }

  /** Follow if at the end. Content that grows or shrinks there is no scroll by the user. */
  check() {
    const { scrollTop: top, scrollHeight: height } = this.box;
    const shrunk = height < this.#was.height ? this.#was.height - height + 1 : 0; // heights are rounded
    this.following.value =
      this.below < AT_END || (this.following.peek() && top + shrunk >= this.#was.top);
    this.#was = { top, height };
  }

  /** Go to the end if it is followed, and tell whether it is. */
  keepAtEnd() {
    // The browser tells of a scroll only at its next frame.
    if (this.following.peek()) this.check();
    if (!this.following.peek()) return false;
    this.box.scrollTop = this.box.scrollHeight;
    this.check();
    return true;
  }

  toPrompt(by: 1 | -1) {
    const top = this.box.getBoundingClientRect().top + PROMPT_MARGIN;
    const offsets = [...this.box.querySelectorAll(":scope > * > .page > .prompt")].map(
      (it) => it.getBoundingClientRect().top - top,
    );
    const next = (by > 0 ? offsets : offsets.toReversed()).find((offset) => offset * by > 4);
    this.box.scrollBy(0, next ?? by * this.box.scrollHeight);
  }

  /** How far the first or the last page is from it. */
  distance(which: 0 | -1) {
    const pages = [...this.box.querySelectorAll(":scope > * > .page")];
    const page = pages.at(which)?.getBoundingClientRect();
    const view = this.box.getBoundingClientRect();
    return page ? Math.max(view.top - page.bottom, page.top - view.bottom) : 0;
  }

  /** Note where the first item in view is. The result puts it back there after a change. */
  anchor() {
    const { top } = this.box.getBoundingClientRect();
    const item = [...this.box.querySelectorAll(".page > *")].find(
      (it) => it.getBoundingClientRect().bottom > top,
    );
    const was = item?.getBoundingClientRect().top ?? 0;
    return () => {
      // Browsers that anchor the scroll themselves have done so by now, and this adds nothing.
      const moved = item?.isConnected ? item.getBoundingClientRect().top - was : 0;
      if (Math.abs(moved) >= 1) this.box.scrollTop += moved;
    };
  }
}
