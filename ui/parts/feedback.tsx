// How the page tells what happened: empty states, errors and lists of facts.

import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { explain } from "../core/api";
import { copy } from "../core/toast";
import { Icon, type IconName } from "./icons";

/** A shell command with a button that copies it. */
export function Command({ text }: { text: string }) {
  return (
    <span class="command">
      <code>{text}</code>
      <IconButton icon="copy" label={`Copy ${text}`} onClick={() => copy(text, "the command")} />
    </span>
  );
}

export function IconButton(props: { icon: IconName; label: string; onClick: () => unknown }) {
  const { icon, label, onClick } = props;
  return (
    <button class="icon-button" type="button" aria-label={label} title={label} onClick={onClick}>
      <Icon name={icon} />
    </button>
  );
}

/** The children say what to do next. */
export function Empty(props: { icon: IconName; title: string; children?: ComponentChildren }) {
  return (
    <div class="empty">
      <div class="empty-icon">
        <Icon name={props.icon} />
      </div>
      <h2>{props.title}</h2>
      {props.children}
    </div>
  );
}

type Trouble = Error | string | null | undefined;

/** An error, if there is one. With `reveal`, each new error scrolls into sight. */
export function Problem({ error, reveal = false }: { error: Trouble; reveal?: boolean }) {
  const notice = useRef<HTMLParagraphElement>(null);
  useLayoutEffect(() => {
    if (reveal) notice.current?.scrollIntoView({ block: "nearest" });
  }, [error]);
  if (!error) return null;
  return (
    <p class="notice bad" role="alert" ref={notice}>
      <Icon name="warning" />
      <span>{explain(error)}</span>
    </p>
  );
}

/** The error of something that the user has just done, which they must not miss. */
export const FormError = ({ error }: { error: Trouble }) => <Problem error={error} reveal />;

export const Loading = () => (
  <p class="loading" role="status">
    Loading…
  </p>
);

/** A definition list of the facts that have a value. */
export function Facts({ rows }: { rows: [string, ComponentChildren][] }) {
  const known = rows.filter(([, value]) => (Array.isArray(value) ? value.length : value));
  return (
    <dl class="facts">
      {known.map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}
