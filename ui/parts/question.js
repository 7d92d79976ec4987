// For the pages that are still custom elements.

import { island } from "../core/bridge.js";
import { Questions } from "../inbox/question.tsx";
import { store } from "../core/store.js";

export const questionsOf = (agent) =>
  agent.group !== "finished" && store.questionsOf(agent).length > 0 && island(Questions, { agent });
