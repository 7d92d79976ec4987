// A tool's input, whole: every argument by name, and nothing cut.

import { visible } from "../core/format";

export function ToolInput({ input }: { input: Record<string, unknown> }) {
  return (
    <>
      {Object.entries(input).map(([name, value]) => (
        <div class="argument" key={name}>
          <span class="caption">{visible(name)}</span>
          <pre>{visible(spelled(value))}</pre>
        </div>
      ))}
    </>
  );
}

/** A list takes a line for each item, as indenting it would fill the view with brackets. */
function spelled(value: unknown) {
  if (typeof value === "string") return value;
  if (!Array.isArray(value) || !value.length) return JSON.stringify(value, null, 2);
  return `[${value.map((item) => JSON.stringify(item)).join(",\n ")}]`;
}
