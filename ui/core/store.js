// For the pages that are still custom elements.

import { Signal, computed } from "@preact/signals";
import { follow } from "./router.js";
import { store as real } from "./store.ts";

const sources = {
  agents: computed(() => [real.agents.value, real.adapters.value, real.agent("")]),
  questions: computed(() => real.questions.value),
  projects: computed(() => real.projects.value),
  adapters: computed(() => real.adapters.value),
  indexing: real.indexing,
  status: real.status,
};
const old = {
  on: (kind, listener, signal) =>
    sources[kind] ? follow(sources[kind], listener, signal) : real.on(kind, listener, signal),
  sorted: () => [...real.agents.value],
  setSubject: (subject) => (real.subject.value = subject),
};

export const store = new Proxy(real, {
  get(_, name) {
    const it = old[name] ?? real[name];
    return it instanceof Signal ? it.value : typeof it === "function" ? it.bind(real) : it;
  },
  set: (_, name, value) => Reflect.set(real[name], "value", value),
});
