// Moves between views.

/** The address of a view. A list in `query` repeats its name. */
export const link = (path, query) => `#/${withQuery(path, query)}`;

export function go(path, query) {
  location.hash = link(path, query);
}

export const refresh = () => dispatchEvent(new HashChangeEvent("hashchange"));

export function withQuery(path, query = {}) {
  const pairs = Object.entries(query).flatMap(([name, values]) =>
    [values ?? []].flat().map((value) => [name, value]),
  );
  return pairs.length ? `${path}?${new URLSearchParams(pairs)}` : path;
}
