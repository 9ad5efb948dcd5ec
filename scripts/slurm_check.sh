#!/usr/bin/env bash
# Runs a sweep and a sharded study through a real one-node Slurm, and compares them with serial runs.
# The cluster lives in a temporary folder, listens on loopback alone, and is stopped at the end.
# Needs root, Debian's slurm-wlm and munge, and gpufs[slurm] in $PYTHON (default: python).
set -euo pipefail
python=$(command -v "${PYTHON:-python}")
python=$(cd "$(dirname "$python")" && pwd)/$(basename "$python")
home=$(mktemp -d)
chmod 755 "$home"
daemons=()

stop() {
    status=$?
    scancel --me 2>/dev/null || true
    kill "${daemons[@]}" 2>/dev/null || true
    wait
    if ((status)); then tail -n 15 "$home"/*.log; fi
    rm -rf "$home"
}
trap stop EXIT

export SLURM_CONF=$home/slurm.conf
cat >"$SLURM_CONF" <<CONF
ClusterName=check
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort=16817
SlurmdPort=16818
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket=$home/munge.socket
SlurmUser=root
StateSaveLocation=$home/state
SlurmdSpoolDir=$home/spool
SlurmctldPidFile=$home/slurmctld.pid
SlurmdPidFile=$home/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SlurmdParameters=config_overrides
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2 RealMemory=4096
PartitionName=main Nodes=ALL Default=YES State=UP
CONF
mkdir "$home"/{state,spool,work}
head -c 1024 /dev/urandom >"$home/munge.key"
chmod 600 "$home/munge.key"
munged --foreground --force --socket="$home/munge.socket" --key-file="$home/munge.key" \
    --pid-file="$home/munge.pid" --seed-file="$home/munge.seed" &>"$home/munged.log" &
daemons+=($!)
sleep 1
slurmctld -D &>"$home/slurmctld.log" &
daemons+=($!)
slurmd -D -N localhost &>"$home/slurmd.log" &
daemons+=($!)
for _ in $(seq 30); do
    [[ $(sinfo --noheader --format=%t 2>/dev/null) == idle ]] && break
    sleep 1
done
[[ $(sinfo --noheader --format=%t) == idle ]]
sinfo --version

cd "$home/work"
study=(+experiment=microarray data=colon 'selectors=[fisher,l1svm]' 'k=[5,20]' 'bags=[0,3]')
slurm=(hydra/launcher=slurm_cpu hydra.launcher.cpus_per_task=1 hydra.launcher.mem_gb=2)
"$python" -m gpufs -m "${study[@]}" l1svm.C=0.1,1 "${slurm[@]}" output=sweep_slurm
"$python" -m gpufs "${study[@]}" shards=3 "${slurm[@]}" output=study_slurm
"$python" -m gpufs -m "${study[@]}" l1svm.C=0.1,1 output=sweep_serial >/dev/null
"$python" -m gpufs "${study[@]}" output=study_serial >/dev/null
for name in {sweep,study}; do
    for table in {accuracy,stability,features}.csv; do cmp "${name}_slurm/$table" "${name}_serial/$table"; done
done
completed=$(scontrol --oneliner show jobs | grep -c JobState=COMPLETED)
((completed == 5))
echo "Slurm completed $completed jobs, and their tables equal the serial runs'."
