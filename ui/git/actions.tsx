// The foot of the Changes view: send the comments, merge, or open a pull request.

import { useSignal } from "@preact/signals";
import { Sentence } from "../board/wording";
import { call } from "../core/api";
import { count } from "../core/format";
import { useAction } from "../core/hooks";
import { MODIFIER, useKeys } from "../core/keys";
import { store } from "../core/store";
import { copy } from "../core/toast";
import { atDesk, mayReply } from "../devices/viewer";
import { FormError } from "../parts/feedback";
import { Icon } from "../parts/icons";
import { type Comments, promptOf } from "./comments";

interface Props {
  changes: Api.Changes;
  offer: Api.MergeOffer | undefined;
  comments: Comments;
  onMerged: (merged: Api.Merged) => unknown;
  reloadOffer: () => unknown;
}

export function Actions({ changes, offer, comments, onMerged, reloadOffer }: Props) {
  const { session_id: id, head, base_branch } = changes;
  const [action, told, opened] = [useAction(), useSignal(""), useSignal<Api.PullRequest>()];
  const written = comments.value.filter(({ text }) => text.trim());
  const agent = store.agent(id, { fetch: true });
  const obstacle = written.length > 0 && agent?.cannot.send;
  const asPeer = Boolean(obstacle && agent?.takes_peer_messages);
  const unreachable = !asPeer && obstacle;
  const run = (request: () => Promise<unknown>) => {
    told.value = "";
    action.run(request).then(reloadOffer);
  };

  const send = () =>
    written.length > 0 &&
    !unreachable &&
    run(async () => {
      const text = promptOf(written);
      const { delivery, reason } = await call(
        "POST /api/sessions/{id}/send",
        { id },
        { text, as_peer: asPeer },
      );
      // A comment that was edited meanwhile is a new object, and stays.
      comments.value = comments.value.filter((it) => !written.includes(it));
      told.value =
        delivery === "delivered"
          ? "The agent has your comments."
          : `Your comments are queued. ${reason ?? ""}`;
    });
  const merge = () =>
    run(async () => onMerged(await call("POST /api/sessions/{id}/merge", { id }, { head })));
  const propose = () =>
    run(async () => {
      opened.value = await call("POST /api/sessions/{id}/pull-request", { id }, { head });
    });
  useKeys("Changes", [{ keys: [`${MODIFIER}+ENTER`], does: "Send the comments", run: send }], {
    dialog: "changes",
  });

  if (!mayReply()) return null;
  const blocked = action.busy.value || !offer || offer.head !== head;
  const refusal = atDesk() && !offer?.merged && !action.error.value && offer?.refusal;
  const hints = [
    action.busy.value ? "Working…" : told.value,
    unreachable,
    asPeer && "It runs outside tmux, so it will read them as another agent's message.",
    refusal,
  ].filter((it): it is string => Boolean(it));
  return (
    <footer class="sheet-foot changes-foot">
      <FormError error={action.error.value} />
      <span class="grow muted" role="status">
        {(hints.length ? hints : ["Click a line's number to comment on it."]).map((it) => (
          <span>
            <Sentence text={it} />
          </span>
        ))}
        {opened.value && (
          <a class="link" href={opened.value.url} target="_blank" rel="noreferrer">
            {opened.value.url}
          </a>
        )}
      </span>
      {written.length > 0 && (
        <button class="button quiet" onClick={() => copy(promptOf(written), "the comments")}>
          <Icon name="copy" />
          Copy
        </button>
      )}
      <button
        class={written.length ? "button primary" : "button"}
        data-decides
        disabled={!written.length || Boolean(unreachable) || action.busy.value}
        onClick={send}
      >
        <Icon name="send" />
        Send {written.length ? count(written.length, "comment") : "comments"}
        {asPeer && " as a peer"}
      </button>
      {offer?.pull_request && atDesk() && (
        <button class="button" data-decides disabled={blocked} onClick={propose}>
          Open a pull request
        </button>
      )}
      {atDesk() && base_branch && base_branch !== changes.branch && (
        <button
          class={written.length ? "button" : "button primary"}
          data-decides
          disabled={blocked || Boolean(offer?.refusal)}
          onClick={merge}
        >
          <Icon name="branch" />
          Merge into {base_branch}
        </button>
      )}
    </footer>
  );
}
