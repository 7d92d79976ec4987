// The way to the rest of a block that the daemon has cut for its size.

import { address } from "../core/api";
import { count } from "../core/format";
import { useReading } from "./reading";

interface Props {
  message: Api.Message;
  /** The block's place in the message. */
  index: number;
  /** How many characters are missing, where that is known. */
  omitted?: number;
}

export function WholeBlock({ message, index, omitted }: Props) {
  const { sessionId, subagent } = useReading();
  if (!message.clipped.includes(index)) return null;
  const place = { id: sessionId, message: message.uuid, index, subagent };
  return (
    <p class="caption">
      {omitted ? `${count(omitted, "more character")} not shown. ` : "Only the start is shown. "}
      <a
        class="link"
        href={address("GET /api/cognition/chat/{id}/block", place)}
        download={`${message.uuid}-${index}.txt`}
      >
        Download all of it
      </a>
    </p>
  );
}
