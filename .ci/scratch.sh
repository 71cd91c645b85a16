# shellcheck shell=bash
# What the scripts that start servers rely on: the folder $SCRATCH, and `at_exit COMMAND`.

SCRATCH=$(mktemp -d)
export SCRATCH
exit_commands=("rm -rf $SCRATCH")
at_exit() { exit_commands=("$1" "${exit_commands[@]}"); }
trap 'for command in "${exit_commands[@]}"; do eval "$command" || true; done' EXIT
