# Written by `bureau schedule install --github-actions`. docs/many-machines.md
# in bureau's source explains it.
name: bureau

on:
  schedule:
    - cron: "@CRON@" # UTC
  workflow_dispatch:

# The default token only reads. Its pushes would start no CI, so bureau has its own.
permissions:
  contents: read

# One run at a time, so that each begins with the last one's throttles and pauses.
concurrency:
  group: bureau

defaults:
  run:
    shell: bash

env:
  BUREAU_ENV_FILE: /dev/null # the keys are secrets here, whatever repo.env_file says
  GIT_AUTHOR_NAME: ${{ github.actor }}
  GIT_AUTHOR_EMAIL: ${{ github.actor_id }}+${{ github.actor }}@users.noreply.github.com

jobs:
  plan:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    outputs:
      tickets: ${{ steps.plan.outputs.tickets }}
    steps:
@BEGIN@
      - name: Obey Telegram, and list the tickets that need a job
        id: plan
        env:
@KEYS@
        run: |
          bureau schedule job errands bureau-state/all.json
          tickets=$(bureau tick --dry-run --json | jq -c '
            map(select(.action != "wait" or (.branch and .waits_for != "claim" and (.pr or .waits_for == "pull-request"))))
            | sort_by(.action == "wait") | map(.ticket | select(test("^[A-Z0-9]+-[0-9]+$"))) | .[:256]')
          echo "tickets=$tickets" >>"$GITHUB_OUTPUT"
@END@

  work:
    needs: plan
    if: needs.plan.outputs.tickets != '[]'
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      max-parallel: @PARALLEL@
      matrix:
        ticket: ${{ fromJSON(needs.plan.outputs.tickets) }}
    env:
      TICKET: ${{ matrix.ticket }}
    steps:
@BEGIN@
      # Add steps here for any toolchain that the runner lacks.
      - name: Install the sandbox and the agent
        run: |
          sudo apt-get update -q
          sudo apt-get install -qy bubblewrap socat
          # Ubuntu denies bubblewrap its user namespace by default.
          sudo sysctl -e -w kernel.apparmor_restrict_unprivileged_userns=0
          bwrap --unshare-all --ro-bind / / true
          npm install --global @AGENTS@
      - name: Advance the ticket
        env:
@KEYS@
@AGENT_KEYS@
        run: |
          bureau schedule job start bureau-state/all.json
          exec bureau tick "$TICKET"
      - name: Pack this job's throttles and pauses
        if: always()
        env:
@KEYS@
        run: bureau schedule job end "bureau-state/jobs/$TICKET.json"
      - uses: actions/upload-artifact@v6
        if: always()
        with:
          name: bureau-state-${{ github.run_attempt }}-${{ matrix.ticket }}
          path: bureau-state/jobs
          retention-days: 1

  # A cache restores only its newest entry, so one job merges what the others left.
  gather:
    needs: work
    if: always() && needs.work.result != 'skipped'
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
@BEGIN@
      - uses: actions/download-artifact@v7
        with:
          pattern: bureau-state-${{ github.run_attempt }}-*
          path: bureau-state/jobs
          merge-multiple: true
      - name: Merge the throttles and pauses, and report outages
        env:
@KEYS@
        run: bureau schedule job errands bureau-state/all.json bureau-state/jobs/*.json
@END@
