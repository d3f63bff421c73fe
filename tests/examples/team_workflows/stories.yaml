name: Stories
budget: 100
defaults: {isolation: worktree}
params:
  goal: {type: text}
  test: make test

steps:
  stories:
    agent: "List the stories for this goal, or those in the file that it names: {{ params.goal }}"
    returns: [{title: text, criteria: [text]}]
  each:
    for: stories
    as: story
    steps:
      rounds:
        repeat: 3
        steps:
          implement:
            agent: "Implement {{ story.title }}, so that {{ story.criteria }} {{ feedback }}"
            access: edit
          test: {run: "{{ params.test }}"}
      commit:
        apply: {branch: stories, message: "{{ story.title }}"}
  push: {run: git push origin stories}
  pr:
    run: gh pr create --head stories --title={{ params.goal }} --body-file -
    stdin: '{{ stories | map(attribute="title") | join("\n") }}'
