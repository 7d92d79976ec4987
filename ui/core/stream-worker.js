// The shared worker: one Stream, handed to every tab.

import { Stream } from "./stream.js";

const stream = new Stream();

addEventListener("connect", (event) => {
  const [port] = /** @type {MessageEvent} */ (event).ports;
  /** @type {import("./stream.js").Listener} */
  const forward = (kind, data) => port.postMessage([kind, data]);
  port.onmessage = ({ data }) => (data === "join" ? stream.join(forward) : stream.leave(forward));
});
