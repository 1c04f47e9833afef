#!/usr/bin/env bash
# Stands in for the C++ compiler. A kernel file builds into the same program whatever its sizes and
# options, and building it for every test would take about 40% of their time.
set -euo pipefail

previous=
for word; do
  case $previous in
  -MF) includes=$word ;;
  -o) program=$word ;;
  esac
  [[ $word != *.cpp ]] || source=$word
  previous=$word
done

kept=$KEPT_PROGRAMS/$({ echo "$source" && cat "$source"; } | b2sum --length 64 | tr -d ' -')
# Several commands may ask for one program at once.
exec {lock}>"$kept.lock"
flock "$lock"
if [[ -e $kept ]]; then
  cp "$kept" "$program"
  cp "$kept.includes" "$includes"
else
  "$REAL_CXX" "$@"
  cp "$includes" "$kept.includes"
  cp "$program" "$kept"
fi
