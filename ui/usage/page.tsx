// The usage page: what agents have cost, by day, task, project, model and agent.

import "./page.css";
import { useRef } from "preact/hooks";
import { call } from "../core/api";
import { basename, count } from "../core/format";
import { useEvent, useInterval, useResource } from "../core/hooks";
import { here, links, param } from "../core/router";
import { store } from "../core/store";
import { Empty, Loading, Problem } from "../parts/feedback";
import { ProjectSelect, Segmented } from "../parts/filters";
import { Icon } from "../parts/icons";
import { type Bar, Breakdown } from "./breakdown";
import { ESTIMATE, amount } from "./cost";
import { DayChart } from "./day-chart";
import { Limits } from "./limits";
import { showsTokens, tokens } from "./measure";

const SPANS = { "7d": "7 days", "30d": "30 days", "90d": "90 days", all: "All" };
const REFRESH_MS = 5000;

async function fetchReports(span: string, project: string) {
  const since = span === "all" ? undefined : span;
  const get = (by: Api.UsageReport["by"]) =>
    call("GET /api/cognition/usage", { by, since, project: project || undefined });
  const [days, tasks, projects, models, agents] = await Promise.all(
    (["day", "task", "project", "model", "agent"] as const).map(get),
  );
  return { days, tasks, projects, models, agents };
}
type Reports = Awaited<ReturnType<typeof fetchReports>>;

export function UsagePage() {
  const [span, project] = [param("since") || "30d", param("project")];
  const reports = useResource(() => fetchReports(span, project), [span, project]);
  const changed = useRef(false);
  useEvent("transcript", () => (changed.current = true));
  const indexing = reports.value?.days.indexing;
  const behind = Boolean(indexing && indexing.done < indexing.total);
  useInterval(REFRESH_MS, () => {
    if (changed.current || behind) reports.load();
    changed.current = false;
  });
  return (
    <div class="usage-page" tabIndex={0} role="region" aria-label="Usage">
      <header class="page-head">
        <h1 class="grow">Usage</h1>
        <ProjectSelect value={project} all="All projects" />
        <Segmented
          name="Time"
          choices={Object.entries(SPANS).map(([since, label]) => ({
            label,
            href: here({ since }),
            current: since === span,
          }))}
        />
        <Segmented
          name="Bars show"
          choices={[
            { label: "Cost", href: here({ show: null }), current: !showsTokens() },
            { label: "Tokens", href: here({ show: "tokens" }), current: showsTokens() },
          ]}
        />
      </header>
      <Limits />
      <Problem error={reports.error} />
      {behind && <p class="notice">The history is still being indexed, so these sums are low.</p>}
      {!reports.value ? (
        !reports.error && <Loading />
      ) : reports.value.days.replies ? (
        <Charts {...reports.value} />
      ) : (
        <Empty icon="chart" title="Nothing was used in this time">
          <p>Tokens and their cost show here once an agent has replied.</p>
        </Empty>
      )}
    </div>
  );
}

function Charts({ days, tasks, projects, models, agents }: Reports) {
  const bars = (
    { rows }: Api.UsageReport,
    rest: string,
    describe: (key: string, row: Api.UsageRow) => Omit<Bar, "sum">,
  ) =>
    rows.map((sum) => ({
      ...(sum.key == null ? { label: rest, rest: true } : describe(sum.key, sum)),
      sum,
    }));
  const task = (id: string, { title, project }: Api.UsageRow) => ({
    label: `${id} ${title ?? ""}${param("project") ? "" : ` · ${basename(project)}`}`,
    href: title == null ? undefined : links.task(id, project),
  });
  const project = (root: string) => ({
    label: basename(root),
    title: root,
    href: store.projects.value?.includes(root) ? here({ project: root }) : undefined,
  });
  return (
    <>
      <Figures report={days} />
      {days.unpriced.length > 0 && (
        <p class="notice warn">
          <Icon name="warning" />
          <span>
            No price is known for {days.unpriced.join(", ")}, so a cost with + is too low. Add it
            under <code>prices</code> in <code>config.yaml</code>, and restart the hub.
          </span>
        </p>
      )}
      <DayChart report={days} />
      <div class="breakdowns">
        <Breakdown name="Task" bars={bars(tasks, "Outside any task", task)} />
        <Breakdown name="Project" bars={bars(projects, "Outside any project", project)} />
        <Breakdown name="Model" bars={bars(models, "", (label) => ({ label }))} />
        <Breakdown name="Agent" bars={bars(agents, "", (id) => ({ label: store.labelOf(id) }))} />
      </div>
      <p class="caption">
        Every cost is an {ESTIMATE} for this machine's agents, and not what a subscription bills. A
        task's cost is what its sessions spent while they held it.
      </p>
    </>
  );
}

function Figures({ report }: { report: Api.UsageReport }) {
  const cached = Math.round((100 * report.cache_read_tokens) / (report.input_tokens || 1));
  const figures = [
    ["Cost", amount(report), ESTIMATE],
    ["Input tokens", tokens(report.input_tokens), `${cached}% read from the cache`],
    ["Output tokens", tokens(report.output_tokens), "with reasoning"],
    ["Replies", tokens(report.replies), `in ${count(report.chats, "chat")}`],
  ];
  return (
    <dl class="usage-figures">
      {figures.map(([name, value, note]) => (
        <div class="panel">
          <dt class="muted">{name}</dt>
          <dd>
            <b>{value}</b> <span class="muted">{note}</span>
          </dd>
        </div>
      ))}
    </dl>
  );
}
