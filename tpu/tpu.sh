#!/usr/bin/env bash
# Manages one Cloud TPU VM from your own machine, through gcloud.
set -euo pipefail

print_usage() {
  cat >&2 <<'USAGE'
Usage: ZONE=... tpu/tpu.sh [--dry-run] ACTION [flags for `fnf pretrain`]

  create   create the VM                logs     follow the run's output
  install  copy HEAD there and install  resume   after a preemption: delete, create, install, launch
  launch   start pretraining            delete   remove the VM, and its disk

Settings: ZONE, TPU_NAME (fnf), ACCELERATOR (v3-8), RUNTIME (tpu-ubuntu2204-base), SPOT (0 or 1),
and OUTPUT_DIR, which must be a gs:// directory for a spot VM and for resume.
USAGE
  exit 2
}

exit_with_error() { echo "Error: $1" >&2; exit 1; }

run_command() {
  if [ "$dry_run" = 1 ]; then printf '%q ' "$@"; echo; else "$@"; fi
}

run_tpu_vm() { run_command gcloud compute tpus tpu-vm "$@" --zone="$ZONE"; }

require_bucket() {
  [[ "${OUTPUT_DIR:-}" == gs://* ]] || exit_with_error "A preempted VM loses its disk. Set OUTPUT_DIR to a gs:// directory."
}

create_vm() {
  local flags=(--accelerator-type="${ACCELERATOR:-v3-8}" --version="${RUNTIME:-tpu-ubuntu2204-base}")
  if [ "${SPOT:-0}" = 1 ]; then flags+=(--spot); fi
  run_tpu_vm create "$name" "${flags[@]}"
}

install_project() {
  archive=$(mktemp)
  trap 'rm -f "$archive"' EXIT
  run_command git -C "$(dirname "$0")/.." archive --format=tar.gz --prefix=fnf_tf/ --output="$archive" HEAD
  run_tpu_vm scp "$archive" "$name:fnf_tf.tar.gz"
  run_tpu_vm ssh "$name" --command="tar -xzf fnf_tf.tar.gz && bash fnf_tf/tpu/install.sh"
}

launch_run() {
  if [ "${SPOT:-0}" = 1 ]; then require_bucket; fi
  local flags
  flags=$(printf '%q ' --strategy=tpu ${OUTPUT_DIR:+"--output_dir=$OUTPUT_DIR"} "$@")
  run_tpu_vm ssh "$name" \
    --command="cd fnf_tf; nohup .venv-tpu/bin/python -m fnf_tf.pretrain $flags >>pretrain.log 2>&1 </dev/null &"
}

resume_run() {
  require_bucket
  # A preempted VM cannot be restarted, only recreated. A VM in any other state is not deleted.
  local state=PREEMPTED
  if [ "$dry_run" = 0 ]; then state=$(run_tpu_vm list --filter="name~/nodes/$name\$" --format='value(state)'); fi
  case "$state" in
    PREEMPTED | TERMINATED) run_tpu_vm delete "$name" --quiet ;;
    "") ;;
    *) exit_with_error "$name is $state, not preempted. See its logs, or launch again if the run has stopped." ;;
  esac
  create_vm
  install_project
  launch_run "$@"
}

dry_run=0
if [ "${1:-}" = --dry-run ]; then dry_run=1; shift; fi
[ $# -gt 0 ] && [ -n "${ZONE:-}" ] || print_usage
name=${TPU_NAME:-fnf} action=$1
shift
for flag in "$@"; do
  [[ "$flag" != --dry-run && "$action" =~ ^(launch|resume)$ ]] || print_usage
done
case "$action" in
  create) create_vm ;;
  install) install_project ;;
  launch) launch_run "$@" ;;
  resume) resume_run "$@" ;;
  logs) run_tpu_vm ssh "$name" --command="tail -n 50 -f fnf_tf/pretrain.log" ;;
  delete) run_tpu_vm delete "$name" ;;
  *) print_usage ;;
esac
