// The question whether a project's own hooks and settings may run, which is asked once.

import { type Params, call } from "../core/api";
import { useAction, useMounted, useResource } from "../core/hooks";
import { placeName } from "../machines/names";
import { FormError } from "../parts/feedback";
import { Icon } from "../parts/icons";
import "./trust.css";

const UNANSWERED = "First choose whether you trust this project.";

export function useTrust(about: Params<"GET /api/cognition/trust">) {
  const trust = useResource(
    async () => (about.project || about.session ? call("GET /api/cognition/trust", about) : null),
    [about.project, about.session, about.agent],
  );
  // The user may just have trusted it in a terminal or in another tab.
  useMounted((signal) => addEventListener("focus", trust.load, { signal }), [trust]);
  return {
    value: trust.value,
    async answer(trusted: boolean) {
      trust.value = await call("POST /api/cognition/trust", about, { trusted });
    },
    /** Throws if the user has yet to answer. */
    async require() {
      if (trust.value?.trusted == null) await trust.load();
      if (trust.value?.trusted === null) throw new Error(UNANSWERED);
    },
  };
}

interface Props {
  trust: ReturnType<typeof useTrust>;
  onAnswer: () => void;
}

export function TrustQuestion({ trust, onAnswer }: Props) {
  const action = useAction();
  if (!trust.value || trust.value.trusted) return null;
  const { project, trusted } = trust.value;
  const choice = (label: string, answer: boolean, kind = "button") => (
    <button
      type="button"
      class={kind}
      data-decides
      onClick={() => action.run(() => trust.answer(answer).then(onAnswer))}
    >
      {label}
    </button>
  );
  if (trusted === false)
    return (
      <div class="caption">
        Chats run without the hooks and settings of “{placeName(project)}”.{" "}
        {choice("Trust this project", true, "link")}
        <FormError error={action.error.value} />
      </div>
    );
  return (
    <section class="notice warn trust" aria-label="Trust">
      <Icon name="warning" />
      <div class="stack grow">
        <b>Do you trust “{placeName(project)}”?</b>
        <p>
          Hooks and MCP servers that are set up in <code>{project}</code> run commands as you,
          without asking. If you don't trust it, chats run without them, and without the project's
          settings and instructions.
        </p>
        <div class="line wrap">
          {choice("Trust this project", true)}
          {choice("Run without them", false)}
        </div>
        <FormError error={action.error.value} />
      </div>
    </section>
  );
}
