// A line that unfolds, and a picture. Both messages and tool calls use them.

import type { ComponentChildren } from "preact";
import { Icon } from "../parts/icons";
import { useReading } from "./reading";

interface Props {
  /** The key under which the reader remembers whether it is open. */
  id: string;
  head: ComponentChildren;
  openAtFirst?: boolean;
  children?: ComponentChildren;
}

export function Fold({ id, head, openAtFirst = false, children }: Props) {
  const reading = useReading();
  const open = reading.open.get(id) ?? openAtFirst;
  return (
    <>
      <button class="fold" aria-expanded={open} onClick={() => reading.toggle(id, !open)}>
        <Icon name="chevron" />
        {head}
      </button>
      {open && children && <div class="unfolded">{children}</div>}
    </>
  );
}

export function Picture({ image: { media_type, data } }: { image: Api.Image }) {
  return data && /^image\/[\w.+-]+$/.test(media_type ?? "") ? (
    <img src={`data:${media_type};base64,${data}`} alt="An image in the conversation" />
  ) : (
    <p class="caption">An image that is remote or too large is not shown.</p>
  );
}
