// Puts a Preact component inside a page that is still a custom element.

import { h as element, render } from "preact";
import { View, h } from "./dom.js";

class Island extends View {
  start() {
    this.style.display = "contents";
    this.signal.addEventListener("abort", () => render(null, this));
  }

  draw() {
    if (this.isConnected) render(element(this.component, this.given), this);
  }
}
customElements.define("hub-island", Island);

export const island = (component, given, key = component.name) =>
  h("hub-island", { key, props: { component, given } });
