name: Review panel
budget: 10
params:
  diff: {type: text}

steps:
  choose:
    agent: "Which reviews does this change need, beside one of its logic?\n{{ params.diff }}"
    returns: [errors | tests | comments | docs]
  reviews:
    for: '["logic"] + choose'
    as: angle
    parallel: 5
    steps:
      review:
        agent: "Review the {{ angle }} of this change.\n{{ params.diff }}"
  verdict:
    agent: "Merge these reviews: {{ reviews }}"
    returns: {report: text, must_fix: [text]}
