name: laptime
description: Measure a command, gate it against the default branch's history, and say what made it slower.

inputs:
  run:
    description: The command to measure, as a line for bash.
    required: true
  fail-above:
    description: Fail if it may be slower by more than this. Empty only reports.
    default: 5%
  steps:
    description: End the command once this many steady steps are timed.
    default: ""
  repeats:
    description: How many times to run it.
    default: "1"
  name:
    description: Tells this workload and machine from others in the repository. Letters, digits, "_" and "-".
    default: default
  working-directory:
    description: Where the command runs.
    default: .

runs:
  using: composite
  steps:
    - id: source
      shell: bash
      run: '"$GITHUB_ACTION_PATH/scripts/ci-install.sh" key >>"$GITHUB_OUTPUT"'
    - if: steps.source.outputs.key != ''
      uses: actions/cache@v4
      with:
        path: .laptime/bin
        key: laptime-program-${{ steps.source.outputs.key }}
    - if: steps.source.outputs.key != ''
      shell: bash
      run: '"$GITHUB_ACTION_PATH/scripts/ci-install.sh" install .laptime/bin >>"$GITHUB_PATH"'

    - uses: actions/cache/restore@v4
      with:
        path: .laptime/history-${{ inputs.name }}
        key: laptime-history-${{ inputs.name }}/${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: laptime-history-${{ inputs.name }}/
    - id: measure
      shell: bash
      env:
        LAPTIME_CI_COMMAND: ${{ inputs.run }}
        LAPTIME_CI_DIRECTORY: ${{ inputs.working-directory }}
        LAPTIME_CI_FAIL_ABOVE: ${{ inputs.fail-above }}
        LAPTIME_CI_STEPS: ${{ inputs.steps }}
        LAPTIME_CI_REPEATS: ${{ inputs.repeats }}
        LAPTIME_CI_HISTORY: .laptime/history-${{ inputs.name }}
        LAPTIME_CI_REPORTS: ${{ runner.temp }}/laptime-${{ inputs.name }}
        LAPTIME_CI_KEEP: ${{ github.ref == format('refs/heads/{0}', github.event.repository.default_branch) && !startsWith(github.event_name, 'pull_request') }}
      run: '"$GITHUB_ACTION_PATH/scripts/ci-report.sh"'
    - if: always() && steps.measure.outputs.kept == 'true'
      uses: actions/cache/save@v4
      with:
        path: .laptime/history-${{ inputs.name }}
        key: laptime-history-${{ inputs.name }}/${{ github.run_id }}-${{ github.run_attempt }}
    - if: always()
      uses: actions/upload-artifact@v4
      with:
        name: laptime-${{ inputs.name }}
        path: ${{ runner.temp }}/laptime-${{ inputs.name }}/*.html
        if-no-files-found: ignore
        overwrite: true
