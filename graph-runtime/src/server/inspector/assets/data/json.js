// JSON values, with large numbers kept as they were written, so that what is shown or edited is not rounded.

export function parse(text) {
  if (!/\d{16}|\d[eE]\+?\d{3,}\s*([,\]}]|$)/.test(text)) return JSON.parse(text);
  return JSON.parse(text, (_, value, context = undefined) => {
    if (typeof value !== "number" || Math.abs(value) <= Number.MAX_SAFE_INTEGER) return value;
    if (!JSON.rawJSON) throw new Error("This browser would round a large number here. Use a newer one.");
    return JSON.rawJSON(context.source);
  });
}

export const pretty = (value) => JSON.stringify(value, null, 2);

export const isObject = (value) =>
  typeof value === "object" && value !== null && !Array.isArray(value) && !JSON.isRawJSON?.(value);

/** The object's own value: a key such as `constructor` must not find the prototype's. */
export const own = (object, key) => (Object.hasOwn(object, key) ? object[key] : undefined);

export function equal(a, b) {
  if (a === b) return true;
  if (typeof a !== "object" || typeof b !== "object" || !a || !b) return false;
  const keys = Object.keys(a);
  return (
    Array.isArray(a) === Array.isArray(b) &&
    keys.length === Object.keys(b).length &&
    keys.every((key) => equal(a[key], own(b, key)))
  );
}

const texts = new WeakMap();

/** Something that is identical for equal values, and costs nothing the second time. */
export function fingerprint(value) {
  if (typeof value !== "object" || !value) return JSON.stringify(value);
  if (!texts.has(value)) texts.set(value, JSON.stringify(value));
  return texts.get(value);
}
