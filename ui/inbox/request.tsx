// What an agent asks leave for, whole: a tool's call or a plan.

import { useSignal } from "@preact/signals";
import { useRef } from "preact/hooks";
import { visible } from "../core/format";
import { useMounted } from "../core/hooks";
import { ToolInput } from "../parts/arguments";
import { Markdown } from "../parts/rendered";

export function Request({ question }: { question: Api.Question }) {
  const { plan, tool_input, tool_name, subagent } = question;
  const box = useRef<HTMLDivElement>(null);
  const long = useSignal(false);
  // A plan grows when it has been rendered, and a request when the window narrows.
  useMounted((signal) => {
    const request = box.current as HTMLElement;
    const measure = () => (long.value = request.scrollHeight > request.clientHeight + 2);
    const sizes = new ResizeObserver(() => requestAnimationFrame(measure));
    for (const it of [request, ...request.children]) sizes.observe(it);
    signal.addEventListener("abort", () => sizes.disconnect());
  });
  const { plan: _, ...besidePlan } = tool_input;
  return (
    <>
      <div class="request" tabIndex={0} role="group" aria-label="The whole request" ref={box}>
        {plan ? (
          // A plan can ask for more than its text says, such as commands to allow. That comes
          // first, where a long plan can't push it out of sight.
          <>
            <ToolInput input={besidePlan} />
            <Markdown text={visible(plan)} />
          </>
        ) : (
          <>
            <div class="argument">
              <span class="caption">tool</span>
              <p>
                <b>{visible(tool_name ?? "")}</b>
                {subagent && <span class="muted"> in a subagent</span>}
              </p>
            </div>
            <ToolInput input={tool_input} />
          </>
        )}
      </div>
      {long.value && <p class="caption warn">This request is long: scroll it to read the rest.</p>}
    </>
  );
}
