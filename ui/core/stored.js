// Preferences and drafts that outlive a reload. A browser may refuse storage; the page then forgets.

/** @type {Map<string, string | null>} */
const fallback = new Map();

/** @param {"localStorage" | "sessionStorage"} area */
function shelf(area) {
  return {
    /** @param {string} key @returns {any} */
    get(key) {
      try {
        return JSON.parse(fallback.get(key) ?? window[area].getItem(`agent-hub:${key}`) ?? "null");
      } catch {
        return null;
      }
    },
    /** @param {string} key @param {unknown} value null removes it */
    set(key, value) {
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

export const preferences = shelf("localStorage");
/** Each tab's own, and gone with it. */
export const drafts = shelf("sessionStorage");
