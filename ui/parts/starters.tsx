// Which agents can start a chat, and with which models, as their adapters say.

import { store } from "../core/store";
import { Select, type SelectProps } from "./filters";

export function whyNoChat({ abilities, problems }: Api.AdapterInfo) {
  return abilities.includes("start_chats") ? "" : (problems[0] ?? "The hub can't start its chats.");
}

export const starters = () => (store.adapters.value ?? []).filter((adapter) => !whyNoChat(adapter));

export function ModelSelect(props: { adapter: Api.AdapterInfo } & Omit<SelectProps, "options">) {
  const { adapter, ...rest } = props;
  const models = adapter.models.map(({ id, label }) => ({ value: id, label }));
  return <Select {...rest} options={[{ value: "", label: "Its default" }, ...models]} />;
}
