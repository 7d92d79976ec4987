// A unified diff as rows, each with its line numbers.

export interface DiffRow {
  kind: "hunk" | "added" | "removed" | "same";
  text: string;
  before?: number;
  after?: number;
}

const HUNK = /^@@ -(\d+)(?:,\d+)? \+(\d+)/;

export function rowsOf(diff: string) {
  const rows: DiffRow[] = [];
  let [before, after, inHunk] = [0, 0, false];
  for (const line of diff.replace(/\n$/, "").split("\n")) {
    const [start, text] = [HUNK.exec(line), line.slice(1).replace(/\r$/, "")];
    if (start) [before, after, inHunk] = [Number(start[1]), Number(start[2]), true];
    else if (line.startsWith("diff ")) inHunk = false;
    if (!inHunk) {
      if (/^(old|new) mode /.test(line)) rows.push({ kind: "hunk", text: line });
    } else if (line[0] === "+") rows.push({ kind: "added", text, after: after++ });
    else if (line[0] === "-") rows.push({ kind: "removed", text, before: before++ });
    else if (line[0] === " ") rows.push({ kind: "same", text, before: before++, after: after++ });
    else rows.push({ kind: "hunk", text: line });
  }
  return rows;
}
