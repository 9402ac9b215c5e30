#!/usr/bin/env bash
# Measures a command in CI, gates it against a history, and writes the job's summary and pages.
# On the default branch, the run then joins the history. action.yml sets and explains the variables.
set -euo pipefail

# Older runs are dropped, so that the cache stays small.
readonly max_runs=200

history=$(realpath -m "$LAPTIME_CI_HISTORY")
reports=$(realpath -m "$LAPTIME_CI_REPORTS")
summary=${GITHUB_STEP_SUMMARY:-/dev/null}
new=$reports/new
mkdir -p "$history" "$reports"
rm -rf "$new"
cd "${LAPTIME_CI_DIRECTORY:-.}"

# A saved profile says all that a history needs of a trace, in a hundredth of the space.
replace_traces() {
  local record=$1 profile=$reports/profile.laptime
  rm -f "$profile"
  [ -d "$record/profile" ] && laptime analyze "$record" --save "$profile" >/dev/null 2>&1 || return 0
  find "$record/profile" -type f ! -name '*.jsonl' -delete
  mv "$profile" "$record/profile/"
}

keep_run() {
  local file runs
  for file in "$new"/run.json "$new"/*/run.json; do
    [ ! -f "$file" ] || replace_traces "$(dirname "$file")"
  done
  mv -T "$new" "$history/$(date -u +%Y%m%d-%H%M%S-%N)"
  runs=("$history"/*)
  while [ ${#runs[@]} -gt $max_runs ]; do
    rm -rf "${runs[0]}"
    runs=("${runs[@]:1}")
  done
  echo kept=true >>"${GITHUB_OUTPUT:-/dev/null}"
}

status=0
laptime run -o "$new" -o "$reports/run.md" --repeats "${LAPTIME_CI_REPEATS:-1}" \
  ${LAPTIME_CI_STEPS:+--steps "$LAPTIME_CI_STEPS"} -- bash -eo pipefail -c "$LAPTIME_CI_COMMAND" || status=$?
if [ $status -ne 0 ]; then
  [ ! -f "$reports/run.md" ] || cat "$reports/run.md" >>"$summary"
  exit $status
fi

if [ -n "$(ls "$history")" ]; then
  rm -f "$reports/diff.md"
  laptime diff "$history" "$new" ${LAPTIME_CI_FAIL_ABOVE:+--fail-above "$LAPTIME_CI_FAIL_ABOVE"} \
    -o - -o "$reports/diff.md" -o "$reports/diff.html" || status=$?
  if [ -f "$reports/diff.md" ]; then
    cat "$reports/diff.md" >>"$summary"
  else
    echo "**This run cannot be compared with the history.** The job's log says why." >>"$summary"
  fi
elif [ "$LAPTIME_CI_KEEP" = true ]; then
  echo "**This run begins the history.**" | tee -a "$summary"
else
  echo "**There is no history to compare with.** Run this job on the default branch first." | tee -a "$summary"
  [ -z "${LAPTIME_CI_FAIL_ABOVE:-}" ] || status=1
fi

# A slower run is kept too: what is on the default branch is what later changes start from.
if [ "$LAPTIME_CI_KEEP" = true ]; then keep_run; fi

if [ -n "$(ls "$history")" ]; then
  laptime history "$history" -o "$reports/history.md" -o "$reports/history.html"
  { printf '\n## History\n\n'; cat "$reports/history.md"; } >>"$summary"
fi
exit $status
