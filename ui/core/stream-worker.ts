// The shared worker: one Stream, handed to every tab.

import { type Listener, Stream } from "./stream";

const stream = new Stream();

addEventListener("connect", (event) => {
  const [port] = (event as MessageEvent).ports;
  const forward: Listener = (kind, data) => port.postMessage([kind, data]);
  port.onmessage = ({ data }: MessageEvent<"join" | "leave" | "reconnect">) =>
    stream[data](forward);
});
