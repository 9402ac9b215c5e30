#!/bin/sh
# Runs the recorded command again. What it wrote to the record goes to the folder $1, or to a new one.
set -e
repro_out=${1:-$(mktemp -d)}
mkdir -p -- "$repro_out"
repro_out=$(CDPATH='' cd -- "$repro_out" && pwd)
cd /study
export LAPTIME_ENABLE_PROFILER=true
export LAPTIME_LOG_STEPS=true
export LAPTIME_OUTPUT_DIR="$repro_out"/profile
export LAPTIME_RUN_DIR="$repro_out"
export LAPTIME_RUN_NAME=''
export PYTHONUNBUFFERED=1
(exec sh job.sh 10 --steps 3 --wandbApiKey made-up)
