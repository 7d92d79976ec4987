// Which agents can start a chat, and with which models, as their adapters say.

import { store } from "../core/store.js";
import { select } from "./filters.js";

/** @param {Api.AdapterInfo} adapter */
export function whyNoChat({ abilities, problems }) {
  return abilities.includes("start_chats") ? "" : (problems[0] ?? "The hub can't start its chats.");
}

export const starters = () => (store.adapters.value ?? []).filter((adapter) => !whyNoChat(adapter));

/** @param {Api.AdapterInfo} adapter @param {import("../core/dom.js").Attributes} attributes */
export function modelSelect({ models }, attributes) {
  return select(attributes, [
    { value: "", label: "Its default" },
    ...models.map(({ id, label }) => ({ value: id, label })),
  ]);
}
