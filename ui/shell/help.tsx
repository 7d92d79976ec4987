// The keys that work on this page.

import { scopes } from "../core/keys";
import { IconButton } from "../parts/feedback";
import { Modal } from "../parts/modal";

const NAMES: Record<string, string> = {
  ArrowDown: "↓",
  ArrowUp: "↑",
  ArrowLeft: "←",
  ArrowRight: "→",
  Escape: "Esc",
  ENTER: "Enter",
};

export function KeyCaps({ keys }: { keys: string[] }) {
  return (
    <span class="keys">
      {keys.map((key, index) => [
        index > 0 && "or",
        key.split(/[ +]/).map((name) => <kbd>{NAMES[name] ?? name}</kbd>),
      ])}
    </span>
  );
}

export function Help({ close }: { close: () => void }) {
  return (
    <Modal kind="help" label="Keys" dismiss={close}>
      <header class="sheet-head">
        <h2 class="grow">Keys</h2>
        <span class="caption">They are off while you type.</span>
        <IconButton icon="close" label="Close" onClick={close} />
      </header>
      <div class="sheet-body" tabIndex={0}>
        <div class="shortcuts">
          {[...Map.groupBy(scopes, ({ title }) => title)].map(([title, own]) => (
            <section>
              <h3 class="caption">{title}</h3>
              <dl>
                {own
                  .toReversed()
                  .flatMap(({ shortcuts }) => shortcuts)
                  .map(({ keys, does }) => (
                    <div>
                      <dt>{does}</dt>
                      <dd>
                        <KeyCaps keys={keys} />
                      </dd>
                    </div>
                  ))}
              </dl>
            </section>
          ))}
        </div>
      </div>
    </Modal>
  );
}
