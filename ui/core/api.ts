// Requests to the daemon. Routes, bodies and answers are typed from its OpenAPI description.

export class Failure extends Error {
  constructor(
    message: string,
    /** Zero when there was no answer. */
    readonly status: number,
    /** The error's code, such as `conflict`. */
    readonly code = "",
  ) {
    super(message);
  }
}

type Method = "get" | "post" | "put" | "patch" | "delete";

/** A method and a path, such as `GET /api/sessions/{id}`. */
export type Route = {
  [P in keyof Api.paths]: {
    [M in Method]: Api.paths[P][M] extends undefined ? never : `${Uppercase<M>} ${P}`;
  }[Method];
}[keyof Api.paths];

type Operation<R> = R extends `${infer M} ${infer P extends keyof Api.paths}`
  ? Api.paths[P][Lowercase<M> & Method]
  : never;
type Field<T, K> = K extends keyof T ? NonNullable<T[K]> : never;
type Json<T> = Field<Field<T, "content">, "application/json">;
type Place<R, K, T = Field<Field<Operation<R>, "parameters">, K>> = [T] extends [never] ? {} : T;
/** A null parameter is left out of the query. */
type Nullable<T> = { [K in keyof T]: T[K] | null };

/** `machine` sends any request to that machine. */
export type Params<R extends Route> = Place<R, "path"> &
  Nullable<Place<R, "query">> & { machine?: string };
export type Body<R extends Route> = Json<Field<Operation<R>, "requestBody">>;
export type Answer<R extends Route> = Json<Field<Field<Operation<R>, "responses">, 200>>;

/** `params` fills the route's `{placeholders}`, and the rest of it becomes the query. */
export async function call<R extends Route>(
  route: R,
  params?: Params<R>,
  body?: Body<R>,
): Promise<Answer<R>> {
  const method = route.split(" ")[0];
  let response, answer;
  try {
    response = await fetch(address(route, params), {
      method,
      ...(method !== "GET" && {
        headers: { "Content-Type": "application/json" },
        body: JSON.stringify(body ?? {}),
      }),
    });
    answer = await response.json();
  } catch {
    throw new Failure("The daemon did not answer.", 0);
  }
  if (!response.ok)
    throw new Failure(
      answer.error?.message ?? response.statusText,
      response.status,
      answer.error?.code,
    );
  return answer;
}

export function address<R extends Route>(route: R, params?: Params<R>) {
  const rest: Record<string, unknown> = { ...params };
  const path = route.split(" ")[1].replace(/\{(\w+)\}/g, (_, name) => {
    const value = String(rest[name]);
    delete rest[name];
    return encodeURIComponent(value);
  });
  return path + query(rest);
}

/** A query string, without the empty values. */
export function query(values: Record<string, unknown>) {
  const search = new URLSearchParams();
  for (const [name, value] of Object.entries(values)) {
    if (value != null && value !== "") search.set(name, String(value));
  }
  return search.size ? `?${search}`.replaceAll("%2F", "/") : "";
}

export function explain(error: unknown) {
  return error instanceof Error ? error.message : String(error);
}
