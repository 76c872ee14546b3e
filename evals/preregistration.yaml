# Fixed before any run. `keeneye eval run --registered --holdout` follows it exactly; see evals/README.md.
version: 1
question: Does knowledge retrieval find more real defects without adding noise?

selection_digest: 0da80ea87539f234fe9017274e8c4731c4f28bc67672a0472a859b5c6a9b3543
arms: {pre-fix: 40, repaired: 40, clean: 20}
holdout: [rust-lang/cargo]

"on": retrieval
"off": default
repeats: 2
review_model: claude-sonnet-5-6
meta_model: claude-haiku-5-5
max_dollars_per_review: 5
ceiling_dollars: 100
near_lines: 20

thresholds:
  - measure: defects-gained
    title: Defects located, retrieval on minus off
    read_against: {arms: [pre-fix], cases: 40}
    bound: at least
    value: 4
  - measure: recurrences
    title: Repaired defects reported again, retrieval on
    read_against: {arms: [repaired], cases: 40}
    bound: at most
    value: 4
  - measure: added-findings
    title: Findings a clean review, on minus off
    read_against: {arms: [clean], cases: 20}
    bound: at most
    value: 0.25
  - measure: added-seconds
    title: Added seconds a review, median
    read_against: {arms: [pre-fix, repaired, clean], cases: 100}
    bound: at most
    value: 20
  - measure: added-dollars
    title: Added dollars a review, mean
    read_against: {arms: [pre-fix, repaired, clean], cases: 100}
    bound: at most
    value: 0.01

rules:
  - A case's value under a setting is the mean of its repeats.
  - >-
    A defect is located by a finding that no stage suppressed, that lies in the defect's file within near_lines of it,
    and that a judge who does not know the setting takes for the same defect.
  - >-
    Only a review whose knowledge status is `retrieved` counts as on. Where nothing matched (`empty`), the case keeps
    its value with retrieval off, so it gains nothing and stays in the denominator.
  - >-
    A threshold is not evaluable while any review that it is read against is missing or incomplete, lacks a judgement
    that it needs, or had its retrieval fail, or if none of them was on. An incomplete review is never scored as clean.
  - Only those reviews may be run again, and each earlier failure stays on record.
  - >-
    The ceiling covers everything, re-runs and judging included. A run that would cross it stops and says so, and never
    trims the protocol.
  - Nothing is tuned on the holdout.
  - A negative result is published, and retrieval stays off by default whatever comes out.
