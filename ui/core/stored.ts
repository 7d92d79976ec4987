// Preferences and drafts that outlive a reload. A browser may refuse storage; the page then forgets.

const fallback: Map<string, string | null> = new Map();

function storage(area: "localStorage" | "sessionStorage") {
  return {
    get(key: string): any {
      try {
        return JSON.parse(fallback.get(key) ?? window[area].getItem(`agent-hub:${key}`) ?? "null");
      } catch {
        return null;
      }
    },
    /** Null removes it. */
    set(key: string, value: unknown) {
      try {
        if (value == null) window[area].removeItem(`agent-hub:${key}`);
        else window[area].setItem(`agent-hub:${key}`, JSON.stringify(value));
        fallback.delete(key);
      } catch {
        fallback.set(key, JSON.stringify(value));
      }
    },
  };
}

export const preferences = storage("localStorage");
/** Each tab's own, and gone with it. */
export const drafts = storage("sessionStorage");
