// A blocking script, so that a chosen theme applies before the first paint.
try {
  const theme = JSON.parse(localStorage.getItem("agent-hub:theme") ?? "null");
  if (theme) document.documentElement.dataset.theme = theme;
} catch {
  // Without storage the page follows the system's theme.
}
