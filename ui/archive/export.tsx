// Downloading a chat, as it is now or as the archive held it earlier.

import { useSignal } from "@preact/signals";
import { Failure, address, call } from "../core/api";
import { compact, fullDate } from "../core/format";
import { useAction, useResource } from "../core/hooks";
import { FormError, IconButton } from "../parts/feedback";
import { Modal } from "../parts/modal";
import "./archive.css";

type Format = "markdown" | "native";

const MAX_VERSIONS = 20;
// With any other type, a browser may add an ending of its own to the name.
const BINARY = "application/octet-stream";

interface Props {
  sessionId: string;
  subagent: string;
}

export function ExportButton(props: Props) {
  const open = useSignal(false);
  return (
    <>
      <button class="button quiet" onClick={() => (open.value = true)}>
        Export
      </button>
      {open.value && <ExportDialog {...props} close={() => (open.value = false)} />}
    </>
  );
}

function ExportDialog({ sessionId: id, subagent, close }: Props & { close: () => void }) {
  const held = useResource(() => call("GET /api/cognition/chat/{id}/versions", { id, subagent }));
  const versions = held.value?.versions ?? [];
  const action = useAction();
  const buttons = (version?: number) =>
    (["markdown", "native"] as const).map((format) => (
      <button
        class="button"
        aria-disabled={action.busy.value || undefined}
        onClick={() => action.run(() => download(id, subagent, format, version))}
      >
        {format === "markdown" ? "Markdown" : "Agent's file"}
      </button>
    ));
  return (
    <Modal kind="export" label="Export" dismiss={close}>
      <header class="sheet-head">
        <h2 class="grow">Export {subagent ? "this subagent" : "this chat"}</h2>
        <IconButton icon="close" label="Close" onClick={close} />
      </header>
      <div class="sheet-body">
        <div class="line export-row" role="group" aria-label="As it is now">
          <span class="grow">As it is now</span>
          {buttons()}
        </div>
        <FormError error={action.error.value ?? held.error} />
        {(versions.length > 1 || versions[0]?.cut_short) && (
          <>
            <p class="caption">
              Its file was rewritten or cut short. The archive has each version.
            </p>
            {versions
              .slice(-MAX_VERSIONS)
              .toReversed()
              .map(({ version, changed_at, size }) => (
                <div class="line export-row" role="group" aria-label={`Version ${version}`}>
                  <span class="grow">
                    Version {version}{" "}
                    <span class="caption">
                      {fullDate(changed_at)} · {compact(size)} bytes
                    </span>
                  </span>
                  {buttons(version)}
                </div>
              ))}
            {versions.length > MAX_VERSIONS && (
              <p class="caption">
                For older ones, run <code>agent-hub export {id} --versions</code>.
              </p>
            )}
          </>
        )}
      </div>
    </Modal>
  );
}

/** A plain link would save an error's text under the chat's name. */
async function download(id: string, subagent: string, format: Format, version?: number) {
  const route = "GET /api/cognition/chat/{id}/export";
  const response = await fetch(address(route, { id, subagent, format, version })).catch(() => {
    throw new Failure("The daemon did not answer.", 0);
  });
  if (!response.ok) throw new Failure((await response.json()).error.message, response.status);
  // Another machine's answer does not name its file.
  const named = response.headers.get("Content-Disposition")?.match(/UTF-8''(.+)/)?.[1];
  const link = document.createElement("a");
  link.download = named
    ? decodeURIComponent(named)
    : `${id}.${format === "markdown" ? "md" : "jsonl"}`;
  link.href = URL.createObjectURL(new Blob([await response.blob()], { type: BINARY }));
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
