# Posts the plan on a pull request, and applies on a merge. Save it as .github/workflows/deploy.yaml.
# The repository needs the variables PLUMBLINE_URL and PLUMBLINE_CLIENT_URL, which is the address of the package that
# `npm pack` makes of Plumbline. PLUMBLINE_VIEWER_TOKEN is a secret of the repository, and PLUMBLINE_EDITOR_TOKEN one of its
# environment "production", so that a pull request cannot deploy.
name: deploy

on:
  pull_request:
  push:
    branches: [main]
  schedule:
    - cron: '17 6 * * 1-5'

permissions:
  contents: read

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
    # A fork's pull request gets no secret.
    if: github.event_name == 'pull_request' && !github.event.pull_request.head.repo.fork
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with: { node-version: 24, package-manager-cache: false }
      - run: npm install --global --ignore-scripts "$PLUMBLINE_CLIENT_URL"
      - name: Plan, and post it
        env:
          PLUMBLINE_TOKEN: ${{ secrets.PLUMBLINE_VIEWER_TOKEN }}
          GH_TOKEN: ${{ github.token }}
          PULL_REQUEST: ${{ github.event.pull_request.number }}
        run: |
          code=0
          plumbline plan podinfo --chart charts/podinfo --values values.yaml --spec spec.yaml \
            -n demo --create-namespace -o markdown > plan.md || code=$?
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
      - name: Apply
        env:
          PLUMBLINE_TOKEN: ${{ secrets.PLUMBLINE_EDITOR_TOKEN }}
        run: |
          plumbline apply podinfo --chart charts/podinfo --values values.yaml --spec spec.yaml \
            -n demo --create-namespace --wait --timeout 10m \
            --source "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/commit/$GITHUB_SHA"

  debts:
    if: github.event_name == 'schedule'
    runs-on: ubuntu-latest
    env:
      PLUMBLINE_TOKEN: ${{ secrets.PLUMBLINE_VIEWER_TOKEN }}
    steps:
      - uses: actions/setup-node@v5
        with: { node-version: 24, package-manager-cache: false }
      - run: npm install --global --ignore-scripts "$PLUMBLINE_CLIENT_URL"
      - name: Fail while an edit stands
        run: plumbline drift --composition podinfo --exit-code
      - name: Fail while a hotfix is not in git
        if: ${{ !cancelled() }}
        run: plumbline accepted podinfo --exit-code
