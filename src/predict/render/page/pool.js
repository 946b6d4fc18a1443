// Reads the pooled JSON that `report_html/pool.rs` writes and describes.

/**
 * The document. Its equal parts are one object, so it takes no more memory than the pool.
 * @param {string} text
 * @returns {any}
 */
export function unpool(text) {
  /** @type {any[]} */
  const entries = JSON.parse(text);
  /** @param {any} value */
  const resolve = (value) => (Array.isArray(value) ? entries[value[0]] : value);
  /** @param {any} item */
  const spread = (item) => (Array.isArray(item) && Array.isArray(item[0]) ? resolve(item[0]) : [resolve(item)]);

  // An entry refers only to earlier ones.
  entries.forEach((entry, number) => {
    if (Array.isArray(entry)) {
      entries[number] = entry.flatMap(spread);
    } else if (typeof entry === "object") {
      for (const key of Object.keys(entry)) entry[key] = resolve(entry[key]);
    }
  });
  return entries.at(-1);
}

/**
 * Works a function out once for each argument, since many kernels may share one memory or name.
 * @template Argument, Result
 * @param {(argument: Argument) => Result} compute
 * @returns {(argument: Argument) => Result}
 */
export function once(compute) {
  const results = new Map();
  return (argument) => {
    if (!results.has(argument)) results.set(argument, compute(argument));
    return results.get(argument);
  };
}
