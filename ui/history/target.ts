// Brings the message that a link names into sight, and marks the searched words in it.

import { useMounted } from "../core/hooks";
import type { Viewport } from "./viewport";

// Markdown, diffs and the composer arrive after the message, and each may push it out of sight.
const SETTLE_MS = 3000;
const MAX_MARKS = 400;
const GAP = "[^\\p{L}\\p{M}\\p{N}]+";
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
        const outputs = box.querySelectorAll(".target .output.found");
        const items = [...(outputs.length ? outputs : box.querySelectorAll(".target"))];
        const ranges = matchesIn(items, searched);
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

/** The places that show a searched word. The longest come first, and of those whole words. */
function matchesIn(items: Element[], searched: string) {
  const wordsOf = (text: string) => text.match(/[\p{L}\p{M}\p{N}]+/gu) ?? [];
  // The words of a term follow each other, though Markdown or colours may part them.
  const terms = (searched.match(/"[^"]*"|\S+/g) ?? []).map((term) => wordsOf(term).join(GAP));
  const choices = [...terms, ...wordsOf(searched)].filter(Boolean);
  if (!choices.length) return [];
  const pattern = new RegExp(choices.sort((a, b) => b.length - a.length).join("|"), "giu");
  const found: { text: Node; start: number; end: number; worth: number }[] = [];
  for (const item of items) {
    const texts = document.createTreeWalker(item, NodeFilter.SHOW_TEXT);
    for (let text; (text = texts.nextNode());) {
      if (text.parentElement?.closest(".byline, .fold")) continue;
      for (const { index: start, 0: match, input } of (text.nodeValue ?? "").matchAll(pattern)) {
        const end = start + match.length;
        const isWhole = !wordsOf(`${input[start - 1] ?? ""}${input[end] ?? ""}`).length;
        found.push({ text, start, end, worth: match.length + (isWhole ? 0.5 : 0) });
      }
    }
  }
  return found
    .sort((a, b) => b.worth - a.worth)
    .slice(0, MAX_MARKS)
    .map(({ text, start, end }) => {
      const range = new Range();
      range.setStart(text, start);
      range.setEnd(text, end);
      return range;
    });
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
