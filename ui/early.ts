// A blocking script, for what should not wait for the page's main script.

// The stream's worker starts while that loads.
if (window.SharedWorker) new SharedWorker("/static/stream-worker.js");

// A chosen theme applies before the first paint.
try {
  const theme = JSON.parse(localStorage.getItem("agent-hub:theme") ?? "null");
  if (theme) document.documentElement.dataset.theme = theme;
} catch {
  // Without storage the page follows the system's theme.
}
