// Where a device takes its one-time code. Opening a link uses nothing up: only the button does.

import { useSignal } from "@preact/signals";
import { call } from "../core/api";
import { useAction, useMounted } from "../core/hooks";
import { segments } from "../core/router";
import { FormError } from "../parts/feedback";
import { thisDevice } from "./viewer";
import "./devices.css";

const linkedCode = () => (segments()[0] === "pair" ? location.hash.slice(1, 41) : "");
const likelyName = () =>
  /iPhone|iPad|Android|Mac|Windows|Linux(?!.*Android)/.exec(navigator.userAgent)?.[0];

export function PairPage() {
  const [code, name] = [useSignal(linkedCode()), useSignal(likelyName() ?? "")];
  const action = useAction();
  useMounted((signal) => {
    addEventListener("hashchange", () => (code.value = linkedCode()), { signal });
  });

  async function pair(event: Event) {
    event.preventDefault();
    const body = { code: code.value, name: name.value };
    if (!(await action.run(() => call("POST /api/devices/redeem", {}, body)))) return;
    // Any other address came from a link, such as a notification's, which can now open.
    if (segments()[0] === "pair") location.replace("/");
    else location.reload();
  }

  return (
    <main class="pair-page">
      <form onSubmit={pair}>
        <img src="/static/icon.svg" alt="" width={48} height={48} />
        <h1>Pair this device with Agent Hub</h1>
        {thisDevice() ? (
          <p class="muted">
            It is paired already, and a new code replaces that.{" "}
            <a class="link" href="/">
              Go to Home
            </a>
          </p>
        ) : linkedCode() ? (
          <p class="muted">
            To use it as an app on an iPhone, first add this page to the Home Screen, and type the
            code there.
          </p>
        ) : (
          <p class="muted">
            At your desk, run <code>agent-hub device pair</code> or open Devices in the hub's page.
            Then scan its QR code, or type its code here.
          </p>
        )}
        <label class="field">
          <span>Code</span>
          <input
            class="pairing-code"
            type="text"
            required
            maxLength={40}
            autocomplete="one-time-code"
            autocapitalize="characters"
            spellcheck={false}
            value={code.value}
            onInput={({ currentTarget }) => (code.value = currentTarget.value)}
          />
        </label>
        <label class="field">
          <span>Name of this device</span>
          <input
            type="text"
            maxLength={60}
            value={name.value}
            onInput={({ currentTarget }) => (name.value = currentTarget.value)}
          />
        </label>
        <FormError error={action.error.value} />
        <button class="button primary" aria-disabled={action.busy.value}>
          Pair this device
        </button>
      </form>
    </main>
  );
}
