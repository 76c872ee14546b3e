# Pitfalls of TypeScript and JavaScript that compile and read well. docs/configuration.md describes the format.
knowledge:
  - id: ts-async-callback
    languages: [typescript, javascript]
    title: forEach and filter do not wait for an async callback
    text: >-
      `forEach` discards the promises, so the code after it runs first and rejections go unhandled; `filter`, `some`
      and `find` take every promise for true. The compiler accepts all of these. `for...of` with `await`, or `await
      Promise.all(items.map(...))`, does wait.
    keywords: [".forEach(async", ".filter(async", ".some(async", ".every(async", ".find(async", "new Promise(async"]
    source: https://developer.mozilla.org/en-US/docs/Web/JavaScript/Reference/Global_Objects/Array/forEach

  - id: ts-return-in-try
    languages: [typescript, javascript]
    title: A promise returned from try escapes its catch and finally
    text: >-
      Without `await`, `return work()` leaves the block before the promise settles, so `catch` misses the rejection
      and `finally` releases a resource that is still in use. `return await` keeps it inside. Outside a `try`, or for
      a synchronous value, there is no difference.
    keywords: ["async ... try { return", "await ... try { return"]

  - id: ts-promise-all
    languages: [typescript, javascript]
    title: Promise.all and Promise.race do not stop the others
    text: >-
      The first rejection, or the winner of a race, settles the result while the rest run on, so writes can land after
      a rollback or a timeout. Mapping a long list also starts every call at once. It is fine for a few independent
      reads; `allSettled` waits for all, and then each status needs checking.
    keywords: [Promise.all(, Promise.race(, Promise.allSettled(]

  - id: ts-fetch-status
    languages: [typescript, javascript]
    title: fetch resolves for a 404 or a 500
    text: >-
      It rejects when no response arrives, not on an error status, so an error body is parsed as data or a failed
      write is reported as done. It is handled if `response.ok` or the status is checked, here or in a wrapper.
    keywords: ["await fetch(", "fetch( ... .then(", "return fetch("]
    source: https://developer.mozilla.org/en-US/docs/Web/API/Response/ok

  - id: ts-falsy-default
    languages: [typescript, javascript]
    title: "|| replaces 0, false and the empty string too"
    text: >-
      `limit || 10` and `if (count)` treat a deliberate zero or empty value as missing, and `flag || true` can never
      be false. `??` falls back only for `null` and `undefined`. `||` is right when every falsy value should get the
      default.
    keywords: ["|| true", "|| 1", "|| 3", "|| 5", "|| 10", "|| 100", "|| 1000", "|| -1", "|| Infinity", "||=",
      "timeout ||", "limit ||", "retries ||"]
    source: https://www.typescriptlang.org/docs/handbook/release-notes/typescript-3-7.html#nullish-coalescing

  - id: ts-optional-chain-comparison
    languages: [typescript, javascript]
    title: An optional chain yields undefined, which passes negative tests
    text: >-
      When `user` is missing, `user?.role !== "guest"` and `!user?.blocked` are true, and `a?.id === b?.id` holds if
      both are missing. A guard written that way lets the absent case through. It is fine when absence should take
      that branch, or was ruled out before.
    keywords: ["?.id ===", "?.id !==", "?.role !==", "?.status !==", "?.length !==", "?.length === 0", "!user?.",
      "?.indexOf("]
    source: https://www.typescriptlang.org/docs/handbook/release-notes/typescript-3-7.html#optional-chaining

  - id: ts-sort
    languages: [typescript, javascript]
    title: sort works in place, and compares as strings by default
    text: >-
      `[10, 9, 1].sort()` gives `[1, 10, 9]`, and a comparator that returns a boolean does not sort reliably. `sort`
      and `reverse` also reorder the caller's array, be it props, state or a cached value. A numeric comparator on a
      copy is right, and `toSorted` makes the copy.
    keywords: [".sort(", ".reverse("]

  - id: ts-stateful-regex
    languages: [typescript, javascript]
    title: A regex with the g or y flag remembers where it stopped
    text: >-
      `test` and `exec` resume from `lastIndex`, even on a different string, so a shared regex rejects input that it
      has just accepted. It bites when the regex is a constant or a field used more than once. A literal evaluated for
      each call, or one without those flags, is safe.
    keywords: ["/g;", "/gi;", "/gu;", "/gm;", "/g ... .test(", "/gi ... .test(", ".lastIndex"]
    source: https://developer.mozilla.org/en-US/docs/Web/JavaScript/Reference/Global_Objects/RegExp/test

  - id: ts-replace
    languages: [typescript, javascript]
    title: replace changes one match, and reads $ in the replacement
    text: >-
      With a string pattern only the first occurrence is replaced, which breaks escaping. In `replace` and
      `replaceAll` alike, `$&` and `$$` in the replacement are expanded, so inserted outside text can be garbled. A
      global regex or `replaceAll`, with a constant or a function as the replacement, is safe.
    keywords: ['.replace("', ".replace('", ".replace(placeholder", ".replaceAll(", template.replace(]

  - id: ts-number-parsing
    languages: [typescript, javascript]
    title: Number and parseInt accept what is not a number
    text: >-
      `Number("")` and `Number(null)` are 0, `parseInt("12px")` is 12, and `map(parseInt)` passes the index as the
      radix. `NaN` has the type `number` and fails every `<` and `>`, so it slips past a test for being out of range.
      It is fine if the text was validated, or the result is checked with `Number.isFinite` and cannot be blank.
    keywords: [parseInt, parseFloat, Number(]

  - id: ts-dates
    languages: [typescript, javascript]
    title: Date mixes UTC and local time, and overflows months
    text: >-
      `new Date("2024-03-01")` is midnight UTC, which local getters show as the day before in the Americas, while the
      same text with a time and no offset is local. Months count from 0, and `setMonth` on the 31st can land in the
      month after. Timestamps with an offset, read through the UTC methods, behave the same everywhere.
    keywords: ['new Date("', "new Date('", Date.parse(, ".setMonth(", ".getMonth(", ".getDate(",
      ".toISOString().slice(", ".toISOString().split("]

  - id: ts-json-round-trip
    languages: [typescript, javascript]
    title: JSON loses values without a word
    text: >-
      `JSON.stringify` drops `undefined` properties, writes a `Map` or `Set` as `{}` and `NaN` as `null`, and throws
      on a `bigint`. Parsing gives dates back as strings and rounds integers above 2^53. Plain objects, arrays,
      strings and small numbers survive, and `structuredClone` copies the rest.
    keywords: ["JSON.parse(JSON.stringify(", "new Map ... JSON.stringify(", "new Set ... JSON.stringify(",
      "setItem( ... JSON.stringify(", "JSON.stringify(err", "JSON.stringify(error"]

  - id: ts-spread-overrides
    languages: [typescript, javascript]
    title: Spreading copies one level, and copies undefined too
    text: >-
      In `{ ...defaults, ...options }`, a key that is present but `undefined` wipes out the default, and a nested
      object is replaced or shared rather than merged. The compiler allows it unless `exactOptionalPropertyTypes` is
      on. It is fine for flat objects whose unset keys are absent.
    keywords: ["...defaults", "...defaultOptions", "...DEFAULT_OPTIONS", "...options }", "...overrides", Object.assign(]
    source: https://www.typescriptlang.org/docs/handbook/release-notes/typescript-4-4.html

  - id: ts-object-as-map
    languages: [typescript, javascript]
    title: A plain object already has keys such as constructor
    text: >-
      Looking up outside text in `{}` finds inherited members for `constructor` and `toString`, and assigning through
      `__proto__` can change every object. It bites in counters, caches and lookup tables keyed by names from users or
      source code. A `Map`, `Object.create(null)` or `Object.hasOwn` avoids it, and fixed keys are fine.
    keywords: ["Record<string, ... > = {};", "[key] =", "[name] =", "[name] ??", "[key] ??", __proto__]

  - id: ts-empty-array
    languages: [typescript, javascript]
    title: Some array operations misbehave on an empty or huge array
    text: >-
      With no elements, `reduce` without an initial value throws, `Math.max(...[])` is `-Infinity`, and `every` is
      true, which can grant what nobody approved. Spreading some hundred thousand arguments overflows the stack. None
      of it matters if the array is known to be non-empty and small.
    keywords: ["Math.max(...", "Math.min(...", ".filter( ... ).every(", roles.every(, permissions.every(,
      checks.every(, ".reduce((a, b)"]

  - id: ts-index-not-found
    languages: [typescript, javascript]
    title: A search that finds nothing returns -1, which is a valid index
    text: >-
      `splice(-1, 1)` removes the last element and `slice(0, -1)` drops it, so an unchecked `indexOf` or `findIndex`
      damages the wrong item. As a condition, -1 is true and a match at 0 is false. It is fine after a comparison with
      -1.
    keywords: ["indexOf( ... .splice(", "findIndex( ... .splice(", ".splice( ... indexOf(", "indexOf( ... .slice(",
      ".slice( ... indexOf(", "lastIndexOf( ... .slice("]

  - id: ts-split-pair
    languages: [typescript, javascript]
    title: split drops the rest when a value holds the separator
    text: >-
      `const [key, value] = text.split("=")` loses everything after a second `=`, and a limit argument discards the
      remainder instead of keeping it. Passwords, base64 and URLs are cut short. It is fine when the separator cannot
      occur in the value; otherwise cut at `indexOf`.
    keywords: ['.split("="', ".split('='", '.split(":"', ".split(':'"]

  - id: ts-url-building
    languages: [typescript, javascript]
    title: "new URL resolves a link, and encodeURI leaves & and # alone"
    text: >-
      `new URL("/users", base)` drops the base's path, a base without a final slash loses its last segment, and an
      absolute first argument replaces the host. `encodeURI` does not make a value safe for a query. Constant relative
      paths, `encodeURIComponent` and `URLSearchParams` behave as expected.
    keywords: ["new URL(", encodeURI(]

  - id: ts-shared-fill
    languages: [typescript, javascript]
    title: fill puts the same object in every slot
    text: >-
      `Array(n).fill([])` holds one array n times, so a push to one row shows in all. Primitives are safe, and
      `Array.from({ length: n }, () => [])` builds each anew.
    keywords: [".fill([", ".fill({", ".fill(new", ".fill(Array("]

  - id: ts-detached-method
    languages: [typescript, javascript]
    title: A method passed as a callback loses its this
    text: >-
      `setTimeout(this.flush)` and `items.map(this.format)` call the method without its object, and the compiler does
      not notice. Each `bind` also makes a new function, so a listener added that way cannot be removed with another.
      Arrow-function fields and methods that never use `this` are safe.
    keywords: ["setTimeout(this.", "setInterval(this.", ".map(this.", ".forEach(this.", ".then(this.",
      "addEventListener( ... , this.", ".bind(this)"]
    source: https://www.typescriptlang.org/docs/handbook/2/classes.html#this-at-runtime-in-classes

  - id: ts-typeof-null
    languages: [typescript, javascript]
    title: typeof null is "object"
    text: >-
      A test for `"object"` also admits `null` and arrays, so reading a property next can throw. The compiler does not
      warn when the value is `any` or has been cast. It is fine beside a check for `null`.
    keywords: ['=== "object"', "=== 'object'", '!== "object"', "!== 'object'"]
    source: https://www.typescriptlang.org/docs/handbook/2/narrowing.html

  - id: ts-unchecked-assertion
    languages: [typescript]
    title: A type assertion checks nothing at run time
    text: >-
      `JSON.parse(text) as Config`, `as unknown as T` and a trailing `!` are erased, so a wrong shape or a missing
      value fails later and elsewhere. It bites on data from the network, storage or the environment, and after `find`
      or `get`. It is fine when a schema or an earlier test has established the fact.
    keywords: ["as unknown as", ".json()) as", "JSON.parse( ... ) as", ".get( ... )!;", ".get( ... )!.",
      ".find( ... )!;", ".find( ... )!."]
    source: https://www.typescriptlang.org/docs/handbook/2/everyday-types.html#type-assertions

  - id: ts-unchecked-index
    languages: [typescript]
    title: Indexing is typed as if the element were always there
    text: >-
      Unless `noUncheckedIndexedAccess` is on, `items[0]` and `record[key]` have the element's type even when they are
      `undefined`, so an empty list or unknown key throws with no compile error. It is fine after a length or `in`
      check, and for tuples.
    keywords: ["[0].", ".length - 1].", "[key].", "[id]."]
    source: https://www.typescriptlang.org/docs/handbook/release-notes/typescript-4-1.html

  - id: ts-numeric-enum
    languages: [typescript]
    title: A numeric enum starts at 0 and also maps numbers to names
    text: >-
      Its first member is falsy, `Object.keys` and `Object.values` list both the names and the numbers, and inserting
      a member renumbers those after it, which breaks stored values. String enums have none of these traits.
    keywords: ["export enum", "const enum"]
    source: https://www.typescriptlang.org/docs/handbook/enums.html#reverse-mappings

  - id: ts-type-predicate
    languages: [typescript]
    title: A type predicate narrows the false branch too
    text: >-
      The compiler trusts `x is T` both ways, so a guard that returns false for some values of `T`, such as empty
      strings, makes the `else` branch believe that they cannot occur. Its body is not checked against the claim. It
      is sound when it returns true exactly for `T`.
    keywords: ["): value is", "): x is", "): item is", "): v is", "): input is"]
    source: https://www.typescriptlang.org/docs/handbook/release-notes/typescript-5-5.html
