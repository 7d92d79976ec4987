// The daemon words its messages for a terminal too. This shows one as a page should.

import { words } from "../core/format";

/** Text in backticks becomes code, and a status loses its underscore. */
export function Sentence({ text }: { text: string }) {
  const parts = text.split(/`([^`]+)`/);
  return (
    <span>
      {parts.map((part, index) =>
        index % 2 ? <code>{part}</code> : part.replaceAll(/\bin_progress\b/g, "in progress"),
      )}
    </span>
  );
}

export const faultOf = ({ line, message }: Api.TaskFault) =>
  line ? `Line ${line}: ${message}` : message;

/** A field of a task, by the name that the form gives it. */
export const fieldName = (name: string) =>
  ({ body: "description", depends_on: "dependencies" })[name] ?? words(name).toLowerCase();
