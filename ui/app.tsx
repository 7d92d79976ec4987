// The page's entry.

import "./app.css";
import { render } from "preact";
import { store } from "./core/store";
import { Shell } from "./shell/shell";

store.connect();
render(<Shell />, document.getElementById("app") as HTMLElement);
