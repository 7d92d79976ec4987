// Shows a page of our own when the hub can't be reached, in place of the browser's or the proxy's.
// It stores nothing and handles only the loading of the page, so nothing stale is ever shown.

interface FetchEvent extends Event {
  request: Request;
  respondWith(response: Promise<Response>): void;
}

const PATIENCE_MS = 10_000;
const RETRY_SECONDS = 5;
// What a proxy answers when the hub behind it is down.
const GATEWAY_ERRORS = [502, 503, 504];
const UNREACHABLE = `<!doctype html>
<html lang="en">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<meta http-equiv="refresh" content="${RETRY_SECONDS}">
<title>(offline) Agent Hub</title>
<body style="max-width: 24rem; margin: 30vh auto 0; padding: 0 1rem; font: 1rem/1.5 system-ui">
<main><h1 style="font-size: 1.25rem">Can't reach your hub</h1>
<p>This device may be offline or off its VPN, or the hub's machine may be asleep.
<p>This page keeps trying, and opens the hub once it answers.</main>
</html>`;

async function load(request: Request) {
  const late = new Promise<undefined>((resolve) => setTimeout(resolve, PATIENCE_MS));
  const response = await Promise.race([fetch(request).catch(() => undefined), late]);
  if (response && !GATEWAY_ERRORS.includes(response.status)) return response;
  return new Response(UNREACHABLE, { headers: { "Content-Type": "text/html; charset=utf-8" } });
}

addEventListener("fetch", (event) => {
  const { request } = event as FetchEvent;
  if (request.mode === "navigate") (event as FetchEvent).respondWith(load(request));
});

export {};
