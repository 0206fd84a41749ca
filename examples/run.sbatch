#!/usr/bin/env bash
# Usage: sbatch examples/run.sbatch studies.csv out
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=32
#SBATCH --time=04:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --signal=B:USR1@60
set -euo pipefail

# A minute before the time limit, go back into the queue. The same command then continues.
trap 'scontrol requeue "$SLURM_JOB_ID"' USR1

export RADWRIGHT_CACHE="${RADWRIGHT_CACHE:-$PWD/radwright-cache}"  # one that all nodes see
export FIRST_NODE="$(scontrol show hostnames "$SLURM_JOB_NODELIST" | sed -n 1p)"

srun --kill-on-bad-exit=1 bash -c 'exec accelerate launch --multi_gpu \
    --num_machines "$SLURM_NNODES" --machine_rank "$SLURM_NODEID" \
    --num_processes "$((SLURM_NNODES * SLURM_GPUS_ON_NODE))" \
    --main_process_ip "$FIRST_NODE" --main_process_port 29500 \
    -m radwright run "$1" -o "$2"' launch "$1" "$2" &
wait $!  # in the background, or the shell would not see the signal
