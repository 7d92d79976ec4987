// A blocking script, for what should not wait for the modules.

// The stream's worker starts while they load.
if (window.SharedWorker) new SharedWorker("/static/core/stream-worker.js", { type: "module" });

// A chosen theme applies before the first paint.
try {
  const theme = JSON.parse(localStorage.getItem("agent-hub:theme") ?? "null");
  if (theme) document.documentElement.dataset.theme = theme;
} catch {
  // Without storage the page follows the system's theme.
}
