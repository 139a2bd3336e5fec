# Posts the plan on a pull request, and applies on a merge. Save it as .github/workflows/deploy.yaml.
# The repository needs the variables PLUMBLINE_URL and PLUMBLINE_CLIENT_URL, which is the address of the package that
# `npm pack` makes of Plumbline. It needs no secret: each job logs in with its own JWT. docs/guides/teams.md makes the two grants
# by which any job may plan, and only a push to main may deploy.
name: deploy

on:
  pull_request:
  push:
    branches: [main]
  schedule:
    - cron: '17 6 * * 1-5'

permissions:
  contents: read
  id-token: write

env:
  PLUMBLINE_URL: ${{ vars.PLUMBLINE_URL }}
  PLUMBLINE_CLIENT_URL: ${{ vars.PLUMBLINE_CLIENT_URL }}
  PLUMBLINE_TENANT: demo
  PLUMBLINE_WORKSPACE: local

defaults:
  run:
    shell: bash

jobs:
  plan:
    # A fork's pull request gets no JWT.
    if: github.event_name == 'pull_request' && !github.event.pull_request.head.repo.fork
    runs-on: ubuntu-latest
    permissions:
      contents: read
      id-token: write
      pull-requests: write
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with: { node-version: 24, package-manager-cache: false }
      - run: npm install --global --ignore-scripts "$PLUMBLINE_CLIENT_URL"
      - run: plumbline login
      - name: Plan, and post it
        env:
          GH_TOKEN: ${{ github.token }}
          PULL_REQUEST: ${{ github.event.pull_request.number }}
        run: |
          code=0
          plumbline plan podinfo --chart charts/podinfo --values values.yaml --spec spec.yaml \
            -n shop -o markdown > plan.md || code=$?
          # The plan of an earlier commit must not stay up.
          [ -s plan.md ] || echo 'This commit has no plan: see the log of its job.' > plan.md
          gh pr comment "$PULL_REQUEST" --body-file plan.md --edit-last --create-if-none
          # 1 only says that there are differences.
          [ "$code" -le 1 ]

  apply:
    if: github.event_name == 'push'
    runs-on: ubuntu-latest
    environment: production
    concurrency: deploy
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with: { node-version: 24, package-manager-cache: false }
      - run: npm install --global --ignore-scripts "$PLUMBLINE_CLIENT_URL"
      - run: plumbline login
      - name: Apply
        run: |
          plumbline apply podinfo --chart charts/podinfo --values values.yaml --spec spec.yaml \
            -n shop --wait --timeout 10m \
            --source "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/commit/$GITHUB_SHA"

  debts:
    if: github.event_name == 'schedule'
    runs-on: ubuntu-latest
    steps:
      - uses: actions/setup-node@v5
        with: { node-version: 24, package-manager-cache: false }
      - run: npm install --global --ignore-scripts "$PLUMBLINE_CLIENT_URL"
      - run: plumbline login
      - name: Fail while an edit stands
        run: plumbline drift --composition podinfo --exit-code
      - name: Fail while a hotfix is not in git
        if: ${{ !cancelled() }}
        run: plumbline accepted podinfo --exit-code
