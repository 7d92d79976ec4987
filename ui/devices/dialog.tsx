// The paired devices, and the code that pairs another.

import { useSignal } from "@preact/signals";
import { Sentence } from "../board/wording";
import { Failure, call } from "../core/api";
import { clock, moment } from "../core/format";
import { useAction, useInterval, useMounted, useResource } from "../core/hooks";
import { toast } from "../core/toast";
import { Command, FormError, IconButton, Loading, Problem } from "../parts/feedback";
import { Modal } from "../parts/modal";
import "./devices.css";

type Access = Api.Device["access"];

const MAY: Record<Access, string> = { read: "Reads only", reply: "Answers and replies" };
const ENDINGS: Partial<Record<Api.Pairing["state"], string>> = {
  expired: "The code has expired.",
  cancelled: "The code was cancelled.",
  blocked: "The code was blocked, as somebody tried too many wrong ones.",
};
const POLL_MS = 1000;
const LIST_MS = 5000;

export function DevicesDialog({ close }: { close: () => void }) {
  const list = useResource(() => call("GET /api/devices"));
  const offer = useSignal<Api.PairingOffer>();
  const action = useAction();
  useInterval(LIST_MS, list.load);

  const pair = (access: Access) =>
    action.run(
      async () => (offer.value = await call("POST /api/devices/pairings", {}, { access })),
    );
  const revoke = ({ id, name }: Api.Device) =>
    action
      .run(() => call("DELETE /api/devices/{id}", { id }).then(() => toast(`Revoked ${name}`)))
      .then(list.load);
  function end(why?: string) {
    [offer.value, action.error.value] = [undefined, why];
    list.load();
  }

  return (
    <Modal kind="devices" label="Devices" dismiss={close}>
      <header class="sheet-head">
        <h2 class="grow">Devices</h2>
        <IconButton icon="close" label="Close" onClick={close} />
      </header>
      <div class="sheet-body" tabIndex={0}>
        {offer.value ? (
          <Offer key={offer.value.id} offer={offer.value} end={end} />
        ) : !list.value ? (
          !list.error && <Loading />
        ) : (
          <>
            {!list.value.public_url && <NoAddress />}
            <DeviceList devices={list.value.devices} revoke={revoke} />
          </>
        )}
        <Problem error={list.error} />
        <FormError error={action.error.value} />
      </div>
      {list.value?.public_url && (
        <footer class="sheet-foot">
          {offer.value ? (
            <button key="cancel" class="button" onClick={() => end()}>
              Cancel
            </button>
          ) : (
            <>
              <button class="button primary" data-decides onClick={() => pair("reply")}>
                Pair a device that can answer
              </button>
              <button class="button" data-decides onClick={() => pair("read")}>
                Pair one that only reads
              </button>
            </>
          )}
        </footer>
      )}
    </Modal>
  );
}

function DeviceList(props: { devices: Api.Device[]; revoke: (device: Api.Device) => unknown }) {
  if (!props.devices.length) return <p class="muted">No device is paired.</p>;
  return (
    <ul class="device-list" aria-label="Paired devices">
      {props.devices.map((device) => (
        <li key={device.id} class="line">
          <div class="grow">
            <b>{device.name}</b> <span class="tag">{MAY[device.access]}</span>
            <p class="caption">
              Paired {moment(device.paired_at)} · last seen {moment(device.seen_at)}
            </p>
          </div>
          <button
            class="button danger"
            aria-label={`Revoke ${device.name}`}
            data-decides
            onClick={() => props.revoke(device)}
          >
            Revoke
          </button>
        </li>
      ))}
    </ul>
  );
}

/** The code works only while it is on show. */
function Offer({ offer, end }: { offer: Api.PairingOffer; end: (why?: string) => void }) {
  const { id, qr, code, url, access, expires_at } = offer;
  const shown = useSignal(true);
  useMounted((signal) =>
    signal.addEventListener("abort", () => {
      if (shown.peek()) call("DELETE /api/devices/pairings/{id}", { id }).catch(() => {});
      shown.value = false;
    }),
  );
  function finish(why?: string) {
    if (!shown.value) return;
    shown.value = false;
    end(why);
  }
  useInterval(POLL_MS, async () => {
    try {
      const { state, device } = await call("GET /api/devices/pairings/{id}", { id });
      if (device) toast(`Paired ${device.name}`);
      if (device || ENDINGS[state]) finish(ENDINGS[state]);
    } catch (error) {
      if (error instanceof Failure && error.status) finish(error.message);
    }
  });
  return (
    <section class="pairing-offer" aria-label="Pairing code">
      <img src={qr} alt="A QR code of the link below" width={220} height={220} />
      <p class="pairing-code">{code}</p>
      <Command text={url} />
      <p class="muted">
        Scan it with the device, or type the code in the hub's page there. It works once, until{" "}
        {clock(expires_at)}. The device can then read every chat
        {access === "reply" && ", answer requests and reply to agents"}.
      </p>
    </section>
  );
}

const NoAddress = () => (
  <p class="notice">
    <Sentence text="A phone reaches the hub through a tunnel or a proxy with HTTPS, such as Tailscale Serve or Caddy. Set `public_url` in `config.yaml` to its address, and restart the hub." />
  </p>
);
