// The page's entry.

import "./app.css";
import { render } from "preact";
import { store } from "./core/store";
import { watchViewer } from "./devices/viewer";
import { Shell } from "./shell/shell";

store.connect();
watchViewer();
render(<Shell />, document.getElementById("app") as HTMLElement);
