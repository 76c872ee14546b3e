# Pitfalls of Python that compile and read well. docs/configuration.md describes the format.
knowledge:
  - id: py-mutable-default
    languages: [python]
    title: A default argument is created once, not on each call
    text: >-
      A list, dict or `datetime.now()` used as a default is evaluated when `def` runs, and every call shares that one
      object. It bites when the function changes, stores or returns it, or expects a fresh value. A default that is
      only read is fine, and pydantic copies mutable field defaults.
    keywords: ["=[]):", "={}):", "=[]) ->", "={}) ->", "] = [],", "] = {},", "list = [],", "dict = {},",
      "def ... =[], ... ):", "def ... ={}, ... ):", "=set()):", "def ... =datetime.now())"]
    source: https://docs.python.org/3/faq/programming.html#why-are-default-values-shared-between-objects

  - id: py-late-binding-closure
    languages: [python]
    title: Closures made in a loop all see the loop's last value
    text: >-
      A lambda or inner function looks its variables up when it is called, so callbacks built in a loop all act on the
      final item. It bites when they are stored, scheduled or submitted for later. It is fine if each is called within
      its own iteration, or the value is bound by a default argument or `functools.partial`.
    keywords: ["for ... (lambda", "for ... lambda:", "for ... ] = lambda", "[lambda"]
    source: https://docs.python.org/3/faq/programming.html#why-do-lambdas-defined-in-a-loop-with-different-values-all-return-the-same-result

  - id: py-repeated-reference
    languages: [python]
    title: Multiplying a list repeats references, not values
    text: >-
      `[[0] * n] * m` and `dict.fromkeys(keys, [])` put one object in every slot. Changing one row or value then
      changes them all. Immutable elements are safe, and so is a comprehension that builds each anew.
    keywords: ["[[]] *", "[{}] *", "[[0] *", "[[None] *", "[[False] *", "fromkeys( ... , [])", "fromkeys( ... , {})"]
    source: https://docs.python.org/3/faq/programming.html#how-do-i-create-a-multidimensional-list

  - id: py-cached-method
    languages: [python]
    title: lru_cache keeps its arguments alive and shares its result
    text: >-
      On a method, `lru_cache` and `cache` hold `self`, so instances are not freed, and the answer goes stale when
      their attributes change. Every caller also gets the same object: a list that one of them edits, or a generator
      or coroutine that the first has used up. Pure functions with immutable results are safe.
    keywords: [lru_cache, "@cache", functools.cache]
    source: https://docs.python.org/3/faq/programming.html#how-do-i-cache-method-calls

  - id: py-unreferenced-task
    languages: [python]
    title: A task that nothing refers to can vanish mid-run
    text: >-
      The event loop holds tasks weakly, so one whose `create_task` result is thrown away may be collected before it
      ends, and its exception reaches no caller. It is safe when the task is awaited, kept in a collection until done,
      or made by a `TaskGroup`.
    keywords: [create_task, ensure_future]
    source: https://docs.python.org/3/library/asyncio-task.html#asyncio.create_task

  - id: py-gather-failure
    languages: [python]
    title: asyncio.gather does not stop the others when one fails
    text: >-
      The first exception reaches the caller at once while the other awaitables run on, perhaps using resources that
      the caller is now closing. With `return_exceptions=True` failures come back as ordinary items and pass for
      results unless each is checked. `TaskGroup` (3.11 and later) cancels the rest and waits for them.
    keywords: [asyncio.gather, "await gather(", return_exceptions]
    source: https://docs.python.org/3/library/asyncio-task.html#asyncio.gather

  - id: py-cancelled-error
    languages: [python]
    title: Cancellation is not an Exception, and must be raised again
    text: >-
      Since 3.8 `CancelledError` derives from `BaseException`, so clean-up under `except Exception` is skipped when a
      task is cancelled or timed out. A handler that catches it and carries on defeats the timeout or shutdown that
      sent it. Using `finally` is right, as is swallowing it while awaiting a task that this code has just cancelled.
    keywords: [CancelledError, "await ... except BaseException", "await ... except:"]
    source: https://docs.python.org/3/library/asyncio-exceptions.html#asyncio.CancelledError

  - id: py-asyncio-timeout-class
    languages: [python]
    title: asyncio.TimeoutError is the built-in TimeoutError only from 3.11
    text: >-
      On 3.10 and older, `except TimeoutError` does not catch the expiry of `asyncio.wait_for`. From 3.11 they are one
      class, so a handler for either also catches a socket's timeout. Catching `asyncio.TimeoutError` works on every
      version.
    keywords: ["wait_for( ... except TimeoutError", asyncio.wait_for]
    source: https://docs.python.org/3/library/asyncio-exceptions.html#asyncio.TimeoutError

  - id: py-blocking-in-async
    languages: [python]
    title: A blocking call in a coroutine stops every task
    text: >-
      `time.sleep`, `requests`, `subprocess.run` and long computations inside `async def` hold the event loop's only
      thread, so other requests and timeouts wait too. It matters where the loop serves concurrent work. Calls handed
      to `asyncio.to_thread` or an executor, and one-off start-up code, are fine.
    keywords: ["async def ... time.sleep(", "async def ... requests.get(", "async def ... requests.post(",
      "async def ... subprocess.run(", "async def ... urlopen(", "await ... time.sleep("]
    source: https://docs.python.org/3/library/asyncio-dev.html#running-blocking-code

  - id: py-naive-utc
    languages: [python]
    title: utcnow() gives a naive value that is later taken for local time
    text: >-
      `utcnow` and `utcfromtimestamp` carry no zone, so `.timestamp()` and `.astimezone()` shift them by the machine's
      offset, and ordering them against an aware value raises `TypeError`. `replace(tzinfo=...)` relabels a time
      without converting it. Nothing goes wrong while every value involved is naive UTC, or with
      `datetime.now(timezone.utc)`.
    keywords: [utcnow, utcfromtimestamp, ".replace(tzinfo", datetime.fromtimestamp(]
    source: https://docs.python.org/3/library/datetime.html#datetime.datetime.utcnow

  - id: py-timedelta-seconds
    languages: [python]
    title: timedelta.seconds is one component, not the duration
    text: >-
      `.seconds` leaves out whole days and is never negative: a day and five seconds gives 5, and minus one second
      gives 86399. Expiry and age checks built on it go wrong once a day has passed. `total_seconds()` is the
      duration, and `.seconds` is right only beside `.days`.
    keywords: [".seconds"]
    source: https://docs.python.org/3/library/datetime.html#datetime.timedelta.total_seconds

  - id: py-wall-clock-arithmetic
    languages: [python]
    title: Arithmetic within one time zone ignores daylight saving
    text: >-
      Adding a `timedelta` to an aware datetime, or subtracting two that share a `tzinfo`, works on the wall clock, so
      the answer is an hour off the elapsed time across a clock change. That is right for "the same time tomorrow" and
      wrong for deadlines and durations. Values in UTC are not affected.
    keywords: [ZoneInfo(, "astimezone( ... timedelta("]
    source: https://docs.python.org/3/library/datetime.html#datetime-objects

  - id: py-strip-characters
    languages: [python]
    title: strip takes a set of characters, not a prefix or suffix
    text: >-
      `"text.txt".rstrip(".txt")` gives `"te"`, because any run of those characters goes. It bites when the argument
      is meant as a word, a scheme or an extension; `removeprefix` and `removesuffix` (3.9 and later) do that.
      Stripping whitespace or one repeated character is fine.
    keywords: ['.lstrip("', '.rstrip("', ".lstrip('", ".rstrip('", ".lstrip(prefix", ".rstrip(suffix"]
    source: https://docs.python.org/3/library/stdtypes.html#str.rstrip

  - id: py-splitlines-boundaries
    languages: [python]
    title: str.splitlines splits on more than newlines
    text: >-
      It also breaks at form feeds, `\x1c` to `\x1e`, `\x85`, `\u2028` and `\u2029`, which can stand inside one
      record. Line numbers then drift from other tools', and line-based formats such as JSON Lines are cut in
      mid-value. `bytes.splitlines` and iterating over a file know only `\n`, `\r` and `\r\n`.
    keywords: [splitlines]
    source: https://docs.python.org/3/library/stdtypes.html#str.splitlines

  - id: py-join-discards-base
    languages: [python]
    title: Joining an absolute path discards the base
    text: >-
      `os.path.join(base, name)` and `Path(base) / name` give just `name` when it is absolute, and neither stops `..`.
      With a name from outside, the result can be any file. Constant names are fine, as is resolving the result and
      checking it with `is_relative_to`, though not with `startswith`.
    keywords: [os.path.join(, ".joinpath("]
    source: https://docs.python.org/3/library/os.path.html#os.path.join

  - id: py-urljoin-replaces
    languages: [python]
    title: urljoin resolves a link, and does not append
    text: >-
      The base loses its last segment unless it ends in a slash, a second argument that starts with `/` replaces the
      whole path, and one that starts with `//` or a scheme replaces the host. It bites with an API prefix, or with a
      part that comes from outside. A base ending in `/` and a constant relative path behave as expected.
    keywords: [urljoin]
    source: https://docs.python.org/3/library/urllib.parse.html#urllib.parse.urljoin

  - id: py-regex-anchors
    languages: [python]
    title: re.match and $ accept more than the whole string
    text: >-
      `match` anchors only the start, and `$` also matches before a final newline, so `^\w+$` accepts `"name\n"`. It
      matters when the pattern validates a value bound for a header, path or command. `fullmatch` and `\Z` are exact,
      and a deliberate prefix test is fine.
    keywords: [re.match(, 're.compile( ... $")', "re.compile( ... $')"]
    source: https://docs.python.org/3/library/re.html#regular-expression-syntax

  - id: py-sub-replacement
    languages: [python]
    title: The replacement in re.sub is a template
    text: >-
      Backslashes in a replacement string are interpreted, so a Windows path or a user's text can raise an error or
      pull in a group. The fourth positional argument is `count`, so a flag passed there silently limits the
      replacements instead. A constant replacement or a function is safe, with `flags=` given by name.
    keywords: [re.sub(, re.subn(]
    source: https://docs.python.org/3/library/re.html#re.sub

  - id: py-groupby-runs
    languages: [python]
    title: itertools.groupby groups only neighbours
    text: >-
      It starts a new group whenever the key changes, so unsorted input yields one key several times, and a dict built
      from it keeps only the last run. Each group is also emptied once the next is reached. It is right on input
      sorted by the same key, or when runs are what is wanted; the pandas method is unrelated.
    keywords: [itertools.groupby, "in groupby(", "(groupby(", "= groupby("]
    source: https://docs.python.org/3/library/itertools.html#itertools.groupby

  - id: py-zip-truncates
    languages: [python]
    title: zip stops silently at the shortest input
    text: >-
      When one side is shorter, for instance after it was filtered, items are dropped or paired wrongly with no error.
      `strict=True` (3.10 and later) raises instead. It is fine when the lengths are equal by construction, or one
      side is endless on purpose.
    keywords: ["in zip(", "(zip(", "= zip("]
    source: https://docs.python.org/3/library/functions.html#zip

  - id: py-round-half-even
    languages: [python]
    title: round sends halves to the even neighbour
    text: >-
      `round(2.5)` is 2 and `round(3.5)` is 4, and a float such as 2.675 lies just under its half and rounds down.
      Prices, and results that must agree with another system, come out one unit off. It is harmless for display and
      statistics; `Decimal.quantize` takes an explicit rule.
    keywords: [round(]
    source: https://docs.python.org/3/library/functions.html#round

  - id: py-spent-iterator
    languages: [python]
    title: An iterator is empty the second time
    text: >-
      Generators and the results of `map`, `filter`, `zip` and `finditer` can be walked once, and are truthy even when
      they hold nothing. Counting, logging or testing membership first leaves less for the real loop, and a retry
      sends nothing. It is fine with one consumer, or after `list()`.
    keywords: ["= map(", "= filter(", "= zip(", "= reversed(", "= re.finditer(", "return map(", "return filter("]
    source: https://docs.python.org/3/glossary.html#term-iterator

  - id: py-popen-pipe-deadlock
    languages: [python]
    title: Waiting on a child with an unread pipe can hang
    text: >-
      With `stdout=PIPE` or `stderr=PIPE`, a child that fills the pipe blocks until it is read, so `wait()`, or
      reading only the other pipe, never returns. Small outputs in tests hide it. `communicate()` and `subprocess.run`
      drain both.
    keywords: [Popen(, "PIPE ... .wait("]
    source: https://docs.python.org/3/library/subprocess.html#subprocess.Popen.wait

  - id: py-unchecked-exit-status
    languages: [python]
    title: subprocess.run does not raise when the command fails
    text: >-
      A non-zero exit only sets `returncode`, so the code goes on with empty or partial output. It is handled if
      `check=True` is passed, the status is tested, or `check_output` is used.
    keywords: [subprocess.run(, subprocess.call(, os.system(]
    source: https://docs.python.org/3/library/subprocess.html#subprocess.run

  - id: py-executor-hides-errors
    languages: [python]
    title: An executor keeps an exception until the result is asked for
    text: >-
      A function run through `submit` or `map` fails silently unless someone calls `result()` or iterates over the
      results; leaving the `with` block only waits. The batch then looks as if it had succeeded. It is fine when every
      result is read, or the function handles its own errors.
    keywords: [executor.submit(, executor.map(, pool.submit(, ThreadPoolExecutor(, ProcessPoolExecutor(]
    source: https://docs.python.org/3/library/concurrent.futures.html#concurrent.futures.Executor.map

  - id: py-contextmanager-cleanup
    languages: [python]
    title: Code after yield in a context manager is skipped on an error
    text: >-
      An exception in the `with` body is raised at the `yield`, so clean-up below it runs only inside `finally`. An
      `except` there that does not raise again swallows the caller's error. Success-only work, such as a commit, does
      belong after a bare `yield`.
    keywords: ["@contextmanager", "@asynccontextmanager", contextlib.contextmanager, contextlib.asynccontextmanager]
    source: https://docs.python.org/3/library/contextlib.html#contextlib.contextmanager

  - id: py-salted-hash
    languages: [python]
    title: hash() of a string differs from one process to the next
    text: >-
      String and bytes hashes are salted at start-up, and the order of a set of them follows suit. A shard number,
      cache key or output order derived from either changes after a restart and differs between workers. Use within
      one process, as in `__hash__`, is fine; `hashlib` and `sorted` are stable.
    keywords: ["= hash(", "(hash(", "{hash(", "list(set(", ".join(set("]
    source: https://docs.python.org/3/reference/datamodel.html#object.__hash__

  - id: py-json-keys
    languages: [python]
    title: JSON turns every dict key into a string
    text: >-
      After `json.dumps` and `json.loads`, integer keys are strings and tuples are lists, so `data[42]` misses what
      was stored. It bites in caches and saved state, where the first run sees the original and later runs see the
      copy. Data with string keys and lists comes back unchanged.
    keywords: ["json.dumps( ... json.loads(", "json.loads( ... json.dumps(", json.dump(]
    source: https://docs.python.org/3/library/json.html#json.dumps

  - id: py-tar-extraction
    languages: [python]
    title: A tar archive can write outside the target folder
    text: >-
      Before 3.14, `extractall` by default trusts absolute names, `..` and links in a tar file. It matters for
      archives from outside. `filter="data"` (in 3.12 and in later patches of older versions, and the default from
      3.14) refuses to leave the folder.
    keywords: [tarfile, unpack_archive]
    source: https://docs.python.org/3/library/tarfile.html#tarfile.TarFile.extractall

  - id: py-bool-of-string
    languages: [python]
    title: Every non-empty string is true
    text: >-
      `type=bool` in argparse and `bool(os.getenv(...))` turn `"false"` and `"0"` into `True`, so a setting cannot be
      switched off in the obvious way. It is fine where merely being set is the documented meaning, and in click,
      which parses the word.
    keywords: ["add_argument( ... type=bool", "bool(os.getenv", "bool(os.environ"]
    source: https://docs.python.org/3/library/argparse.html#type
