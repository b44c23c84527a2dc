# The comparisons behind each finding of the README. docs/maintaining.md describes the fields.
findings:
  - claim: TimesFM 2.5 is worse than copying the context
    comparisons:
      - {entry: timesfm, level: initial-condition, minus_entry: parrot-published, expected: negative}
      - {entry: timesfm, level: system, minus_entry: parrot-published, expected: positive}
  - claim: Small models that learn from the context beat TimesFM on a new system
    comparisons:
      - {entry: analog-net, level: system, minus_entry: timesfm, expected: positive}
      - {entry: context-nvar, level: system, minus_entry: timesfm, expected: positive}
  - claim: A fitted model does not generalize to another attractor
    comparisons:
      - {entry: nvar, level: attractor, minus_reference: true, expected: negative}
      - {entry: nvar, level: initial-condition, minus_reference: true, expected: tie}
  - claim: On real EEG, other subjects' trials do not replace the subject's own
    comparisons:
      - {domain: eeg, kind: decode, entry: bandpower, level: system, minus_reference: true, expected: negative}
      - {domain: eeg, kind: decode, entry: riemann, level: system, minus_reference: true, expected: negative}
