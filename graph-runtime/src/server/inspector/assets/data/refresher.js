/**
 * Wraps `load` so that it never overlaps itself, and an older reply cannot replace a newer one. Calls that
 * come during a load share the next one, and resolve when it has ended.
 */
export function refresher(load) {
  let latest = Promise.resolve();
  let isQueued = false;
  const start = () => {
    isQueued = false;
    return load();
  };
  return () => {
    if (!isQueued) latest = latest.then(start, start);
    isQueued = true;
    return latest;
  };
}
