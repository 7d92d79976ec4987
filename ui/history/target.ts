// Brings the message that a link names into sight, and marks the searched words in it.

import { useMounted } from "../core/hooks";
import type { Viewport } from "./viewport";

// Markdown, diffs and the composer arrive after the message, and each may push it out of sight.
const SETTLE_MS = 3000;
const MAX_MARKS = 200;
const USER_INPUT = ["wheel", "pointerdown", "keydown"];

/** `target` is the id of a message that is drawn, or empty. */
export function useTarget(viewport: Viewport, target: string, searched: string) {
  useMounted(
    (signal) => {
      if (!target) return;
      const { box } = viewport;
      let settling = true;
      const settle = () => (settling = false);
      function show() {
        const items = [...box.querySelectorAll(".target")];
        const ranges = items.flatMap((item) => matchesIn(item, searched));
        CSS.highlights?.set("searched", new Highlight(...ranges));
        if (!settling || !items.length) return;
        viewport.follow(false);
        bringIntoSight(ranges[0] ?? items[0], box);
      }
      const [changes, sizes] = [new MutationObserver(show), new ResizeObserver(show)];
      changes.observe(box, { childList: true, subtree: true });
      sizes.observe(box);
      const timer = setTimeout(settle, SETTLE_MS);
      for (const kind of USER_INPUT) addEventListener(kind, settle, { signal, passive: true });
      signal.addEventListener("abort", () => {
        clearTimeout(timer);
        changes.disconnect();
        sizes.disconnect();
        CSS.highlights?.delete("searched");
      });
      show();
    },
    [target, searched],
  );
}

/** The places in `item` that show a searched word. Those of the longest word come first. */
function matchesIn(item: Element, searched: string) {
  const words = searched.match(/[\p{L}\p{M}\p{N}]+/gu) ?? [];
  if (!words.length) return [];
  const pattern = new RegExp(words.sort((a, b) => b.length - a.length).join("|"), "giu");
  const texts = document.createTreeWalker(item, NodeFilter.SHOW_TEXT);
  const ranges: Range[] = [];
  for (let text; (text = texts.nextNode());) {
    if (text.parentElement?.closest(".byline, .fold")) continue;
    for (const { index, 0: found } of (text.nodeValue ?? "").matchAll(pattern)) {
      if (ranges.length >= MAX_MARKS && found.length < words[0]!.length) continue;
      if (ranges.length >= 2 * MAX_MARKS) break;
      const range = new Range();
      range.setStart(text, index);
      range.setEnd(text, index + found.length);
      ranges.push(range);
    }
  }
  return ranges.sort((a, b) => b.toString().length - a.toString().length);
}

/** Centre it in `box`, and in each box between that scrolls. Of a tall item, the top is shown. */
function bringIntoSight(what: Range | Element, box: HTMLElement) {
  let holder = (what instanceof Range ? what.startContainer : what).parentElement;
  for (; holder && box.contains(holder); holder = holder.parentElement) {
    const [it, view] = [what.getBoundingClientRect(), holder.getBoundingClientRect()];
    holder.scrollTop += it.top - view.top - Math.max(12, (view.height - it.height) / 2);
    if (it.right > view.right) holder.scrollLeft += it.left - view.left - view.width / 2;
  }
}
